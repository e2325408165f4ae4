package io.lockstep.internal.selftest;

import io.lockstep.barrier.internal.executor.Rank;
import io.lockstep.core.Communicator;
import io.lockstep.core.Placement;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One operation that every rank runs, and holds to an answer that plain Java has worked out.
 *
 * @param cudaKernels those that answer for it on a GPU. Every kernel is in one check's list
 */
record Check(String name, List<String> cudaKernels, Body body) implements Serializable {
  interface Body extends Serializable {
    void run(CheckContext fixture);
  }

  static Check kernel(String operation, Body body, String... cudaKernels) {
    return new Check("kernel " + operation, List.of(cudaKernels), body);
  }

  static Check collective(String name, Body body) {
    return new Check("collective " + name, List.of(), body);
  }

  /** What the report calls it: on a GPU, by each of its kernels. */
  List<String> names(Placement placement) {
    return placement == Placement.GPU && !cudaKernels.isEmpty()
        ? cudaKernels.stream().map(kernel -> "kernel " + kernel).toList()
        : List.of(name);
  }

  /** The first thing that this rank got wrong; null if it got all right. */
  @Nullable String run(Rank rank, Communicator comm) {
    try (var fixture = new CheckContext(rank, comm)) {
      body.run(fixture);
      return fixture.firstWrong();
    }
  }
}
