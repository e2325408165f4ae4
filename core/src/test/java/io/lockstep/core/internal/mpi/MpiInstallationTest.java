package io.lockstep.core.internal.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On made-up installations, so it needs no MPI. */
class MpiInstallationTest {
  private static final String OPEN_MPI_4 = "mpirun (Open MPI) 4.1.6";

  @TempDir Path folder;

  @Test
  void theBindingsAreFoundBesideMpirun() throws IOException {
    Path prefix = install("open mpi", OPEN_MPI_4);
    Path link = Files.createSymbolicLink(folder.resolve("mpirun"), prefix.resolve("bin/mpirun"));
    assertThat(MpiInstallation.find(new MpiSettings(link.toString(), null, null)))
        .isEqualTo(
            new MpiInstallation(
                prefix.resolve("bin/mpirun"),
                prefix.resolve("lib/mpi.jar"),
                prefix.resolve("lib/libmpi_java.so"),
                "4.1.6"));
  }

  @Test
  void partsOfDifferentInstallationsAreBothNamed() throws IOException {
    Path mpirun = install("conda", "mpirun (Open MPI) 5.0.8").resolve("bin/mpirun");
    Path jar = install("system", OPEN_MPI_4).resolve("lib/mpi.jar");
    assertRefused(
        new MpiSettings(mpirun.toString(), jar.toString(), null),
        mpirun.toString(),
        jar.resolveSibling("libmpi_java.so").toString(),
        "different MPI installations",
        "spark.lockstep.mpi.mpirun");
  }

  @Test
  void anotherMpiOrVersionIsRefused() throws IOException {
    for (String answer : new String[] {"HYDRA build details:", "mpirun (Open MPI) 5.0.8"}) {
      Path mpirun = install("mpi" + answer.length(), answer).resolve("bin/mpirun");
      assertRefused(new MpiSettings(mpirun.toString(), null, null), "needs Open MPI 4", answer);
    }
  }

  @Test
  void aSettingThatIsNoFileIsNamed() throws IOException {
    String mpirun = install("mpi", OPEN_MPI_4).resolve("bin/mpirun").toString();
    assertRefused(
        new MpiSettings(folder.toString(), null, null), "spark.lockstep.mpi.mpirun = " + folder);
    assertRefused(new MpiSettings(mpirun, "no.jar", null), "spark.lockstep.mpi.jar = no.jar");
  }

  private static void assertRefused(MpiSettings settings, String... parts) {
    assertThatThrownBy(() -> MpiInstallation.find(settings))
        .isInstanceOf(LockstepException.class)
        .hasMessageContainingAll(parts);
  }

  private Path install(String name, String versionLine) throws IOException {
    Path prefix = folder.toRealPath().resolve(name);
    Path lib = Files.createDirectories(prefix.resolve("lib"));
    Files.createFile(lib.resolve("mpi.jar"));
    Files.createFile(lib.resolve("libmpi_java.so"));
    Path mpirun = Files.createDirectories(prefix.resolve("bin")).resolve("mpirun");
    Files.writeString(mpirun, "#!/bin/sh\necho '" + versionLine + "'\n");
    assertThat(mpirun.toFile().setExecutable(true)).isTrue();
    return prefix;
  }
}
