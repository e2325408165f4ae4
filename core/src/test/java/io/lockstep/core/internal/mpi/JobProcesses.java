package io.lockstep.core.internal.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.internal.util.Deadline;
import io.lockstep.core.internal.util.Waiter;
import io.lockstep.core.testing.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** The processes and folders that some executors have started for MPI, as they are now. */
public record JobProcesses(List<ProcessHandle> all, List<Path> folders) {
  public static JobProcesses below(ProcessHandle... executors) {
    List<ProcessHandle> all = Stream.of(executors).flatMap(ProcessHandle::descendants).toList();
    List<Path> folders =
        all.stream()
            .map(Processes::words)
            .filter(words -> words.contains("lockstep-janitor"))
            .map(words -> Path.of(words.get(words.size() - 1)))
            .toList();
    assertThat(folders).isNotEmpty().allMatch(Files::isDirectory);
    return new JobProcesses(all, folders);
  }

  ProcessHandle mpirun() {
    return all.stream().filter(Processes::isMpirun).findFirst().orElseThrow();
  }

  ProcessHandle helper(int rank) {
    return all.stream().filter(p -> Processes.isHelper(p, rank)).findFirst().orElseThrow();
  }

  public void assertGoneWithin(Duration limit) {
    Deadline deadline = Deadline.after(limit);
    new Waiter(() -> {}).until(() -> remains().isEmpty() || deadline.hasPassed());
    assertThat(remains()).isEmpty();
  }

  /** A zombie has no command line, and is gone for all purposes. */
  private List<Object> remains() {
    return Stream.<Object>concat(
            all.stream()
                .filter(ProcessHandle::isAlive)
                .map(Processes::words)
                .filter(w -> !w.isEmpty()),
            folders.stream().filter(Files::exists))
        .toList();
  }
}
