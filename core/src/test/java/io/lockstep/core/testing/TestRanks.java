package io.lockstep.core.testing;

import io.lockstep.core.Communicator;
import java.io.Serializable;
import java.util.List;

/** A set of ranks on some backend. After a run that failed, the next one works. */
public interface TestRanks extends AutoCloseable {
  /** May be sent to other JVMs, so it must not capture the test instance. */
  interface Task<T> extends Serializable {
    T run(Communicator comm) throws Exception;
  }

  /** A task that only asserts. */
  interface Check extends Serializable {
    void run(Communicator comm) throws Exception;
  }

  /** The results in rank order. Throws if any rank does. */
  <T> List<T> run(Task<T> task);

  default void check(Check check) {
    run(
        comm -> {
          check.run(comm);
          return true;
        });
  }

  @Override
  void close();
}
