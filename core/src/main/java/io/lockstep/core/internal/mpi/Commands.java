package io.lockstep.core.internal.mpi;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The command lines and environments of one node's processes. They hold paths and addresses, and no
 * secret.
 *
 * @param networkInterface the one between the nodes; null if there is one node
 */
record Commands(MpiInstallation mpi, Path folder, @Nullable String networkInterface) {
  private static final String MCA = "OMPI_MCA_";

  /** Parameters that a user's environment may override. */
  private static final Map<String, String> PREFERENCES =
      Map.of(
          MCA + "mpi_yield_when_idle",
          "1",
          MCA + "odls_base_sigkill_timeout",
          "0",
          // The network libraries' own handlers would make a Java null check end the JVM.
          "UCX_ERROR_SIGNALS",
          "",
          "IPATH_NO_BACKTRACE",
          "1",
          "HFI_NO_BACKTRACE",
          "1",
          // MPI allocates scratch space in every reduction. Keep it mapped from one to the next.
          "MALLOC_MMAP_THRESHOLD_",
          String.valueOf(16 << 20),
          "MALLOC_TRIM_THRESHOLD_",
          String.valueOf(64 << 20));

  /** The launch agent only prints each daemon's command, which then travels by letter. */
  private static final Map<String, String> LAUNCH =
      Map.of(
          MCA + "plm", "rsh",
          MCA + "plm_rsh_agent", "/bin/echo " + Node.AGENT_MARK,
          MCA + "plm_rsh_no_tree_spawn", "1",
          MCA + "plm_rsh_pass_environ_mca_params", "0",
          MCA + "routed", "direct",
          MCA + "orte_leave_session_attached", "1",
          // The nodes' names are made up, and a batch system's allocation is not this job's.
          MCA + "if_base_do_not_resolve", "1",
          MCA + "ras", "^slurm,gridengine,tm,lsf");

  /** What {@code mpirun} calls the node that a rank owns. */
  static String nodeName(int owner) {
    return owner == 0 ? "localhost" : "lockstep-node" + owner;
  }

  /** A rank's part of {@code mpirun}'s command line. */
  List<String> helper(int owner, Optional<Path> output, List<String> arguments) {
    List<String> command = new ArrayList<>();
    command.addAll(List.of("-np", "1", "-host", nodeName(owner), "-wdir", folder.toString()));
    // Through env, because mpirun passes its own node's settings on, and rewrites a java command.
    command.add("/usr/bin/env");
    local().forEach((name, value) -> command.add(name + "=" + value));
    output.ifPresent(
        file ->
            command.addAll(List.of("/bin/sh", "-c", "exec \"$@\" >>\"$0\" 2>&1", file.toString())));
    command.addAll(
        mpi.javaCommand(
            Helper.class, "-Xmx32m", "-Xmn2m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    command.addAll(arguments);
    return command;
  }

  /** One application context per rank, which MPI numbers in their order. */
  List<String> mpirun(List<List<String>> helpers) {
    List<String> command = new ArrayList<>();
    command.add(mpi.mpirun().toString());
    command.addAll(List.of("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"));
    command.addAll(List.of("--map-by", "slot", "--stdin", "none", "--tag-output"));
    for (int rank = 0; rank < helpers.size(); rank++) {
      if (rank > 0) {
        command.add(":");
      }
      command.addAll(helpers.get(rank));
    }
    return command;
  }

  /** Runs this host's own daemon with the options that {@code mpirun} quoted for a remote shell. */
  List<String> orted(String remoteCommand) {
    String options = remoteCommand.substring(remoteCommand.indexOf(" -mca "));
    return List.of("/bin/sh", "-c", "exec \"$0\"" + options, mpi.orted().toString());
  }

  /** Turns the executor's environment into the daemon's, which its helpers inherit. */
  void editEnvironment(Map<String, String> environment) {
    // The executor's agents and heap sizes do not suit a helper.
    environment
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    PREFERENCES.forEach(environment::putIfAbsent);
    if (networkInterface == null) {
      environment.putIfAbsent(MCA + "pml", "ob1");
      environment.putIfAbsent(MCA + "btl", "self,vader");
    }
    environment.putAll(LAUNCH);
    environment.putAll(local());
  }

  /** What differs from node to node. */
  private Map<String, String> local() {
    String device = networkInterface == null ? "lo" : networkInterface;
    return new TreeMap<>(
        Map.of(
            "TMPDIR",
            folder.toString(),
            "LD_LIBRARY_PATH",
            mpi.libraryPath(),
            MCA + "btl_vader_backing_directory",
            folder.toString(),
            MCA + "oob_tcp_if_include",
            device,
            MCA + "btl_tcp_if_include",
            device));
  }
}
