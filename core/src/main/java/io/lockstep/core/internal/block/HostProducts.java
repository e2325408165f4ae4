package io.lockstep.core.internal.block;

import dev.ludovic.netlib.blas.BLAS;
import java.util.function.Supplier;

/**
 * The ways in which a host can multiply tiles. Each gives a new {@link Multiplier} for each thread.
 */
public enum HostProducts implements Supplier<Multiplier> {
  NATIVE_BLAS,
  VECTOR_API,
  JAVA_BLAS;

  @Override
  public Multiplier get() {
    if (this != VECTOR_API) {
      return new BlasMultiplier(BLAS.getInstance());
    }
    try {
      // By name, since it is compiled apart: javac warns of every use of an incubating module.
      return Class.forName(Multiplier.class.getPackageName() + ".SimdMultiplier")
          .asSubclass(Multiplier.class)
          .getDeclaredConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Lockstep's jar is incomplete. Build it with Maven.", e);
    }
  }
}
