package io.lockstep.core.internal.util;

/** Finds the user's source line for an error message. */
public final class CallSite {
  private static final StackWalker WALKER = StackWalker.getInstance();

  private CallSite() {}

  /** The nearest caller outside the communicator, as {@code Trainer.java:88}. */
  public static String find() {
    return WALKER.walk(
        frames ->
            frames
                .dropWhile(frame -> isInside(frame.getClassName()))
                .findFirst()
                .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                .orElse("an unknown line"));
  }

  private static boolean isInside(String className) {
    return className.startsWith("io.lockstep.core.internal.")
        || className.equals("io.lockstep.core.Communicator")
        || className.equals("io.lockstep.core.AsyncCollectives");
  }
}
