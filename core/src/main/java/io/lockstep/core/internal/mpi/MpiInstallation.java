package io.lockstep.core.internal.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.core.LockstepException;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The Open MPI on this host. The paths are real ones, with no links in them.
 *
 * @param library {@code libmpi_java.so}, the native half of the bindings
 * @param version such as {@code 4.1.4}
 */
public record MpiInstallation(Path mpirun, Path jar, Path library, String version) {
  private static final String LIBRARY = "libmpi_java.so";
  private static final String INSTALL =
      "Run bin/install-mpi on every host (Debian or Ubuntu), or build Open MPI 4 with --enable-mpi-java";
  private static final List<Path> USUAL_PREFIXES =
      Stream.of("/usr/local", "/usr", "/usr/lib64/openmpi", "/opt/openmpi").map(Path::of).toList();
  private static final List<Path> USUAL_JAR_FOLDERS =
      List.of(Path.of("/usr/local/share/java"), Path.of("/usr/share/java"));
  private static final Pattern VERSION =
      Pattern.compile("\\((?:Open MPI|OpenRTE)\\) (\\d+\\.\\S+)");
  private static final int VERSION_SECONDS = 20;

  /** Looks where the settings say, or else in the usual places, and checks that the parts fit. */
  public static MpiInstallation find(MpiSettings settings) {
    Path mpirun =
        locate(
            "mpirun",
            MpiSettings.MPIRUN,
            settings.mpirun(),
            Stream.concat(searchPath("PATH"), USUAL_PREFIXES.stream().map(p -> p.resolve("bin"))));
    List<Path> own = libraryFolders(mpirun.resolveSibling("..").normalize()).toList();
    List<Path> others =
        Stream.concat(
                searchPath("LD_LIBRARY_PATH"),
                USUAL_PREFIXES.stream().flatMap(MpiInstallation::libraryFolders))
            .toList();
    Path jar =
        locate(
            "mpi.jar",
            MpiSettings.JAR,
            settings.jar(),
            Stream.of(own, USUAL_JAR_FOLDERS, others).flatMap(List::stream));
    // Open MPI installs the two halves of its bindings side by side.
    Path library =
        Stream.of(List.of(folderOf(jar)), own, others)
            .flatMap(List::stream)
            .map(folder -> folder.resolve(LIBRARY))
            .filter(Files::isRegularFile)
            .findFirst()
            .orElseThrow(
                () ->
                    new LockstepException(
                        "The Open MPI of %s has no %s, so it was built without Java. %s."
                            .formatted(mpirun, LIBRARY, INSTALL)));
    library = real(folderOf(library)).resolve(LIBRARY);
    if (own.stream().map(MpiInstallation::real).noneMatch(folderOf(real(library))::equals)) {
      throw new LockstepException(
          ("%s and %s come from different MPI installations, as when conda's MPI hides the"
                  + " system's. Set %s to the library's own mpirun, or %s to mpirun's own mpi.jar.")
              .formatted(mpirun, library, MpiSettings.MPIRUN, MpiSettings.JAR));
    }
    return new MpiInstallation(mpirun, jar, library, versionOf(mpirun));
  }

  /** The daemon that stands in for {@code mpirun} on the other hosts. */
  Path orted() {
    return mpirun.resolveSibling("orted");
  }

  /** A library search path on which this installation comes before any other. */
  String libraryPath() {
    return String.join(
        File.pathSeparator,
        Stream.concat(Stream.of(folderOf(library)), searchPath("LD_LIBRARY_PATH"))
            .map(Path::toString)
            .toList());
  }

  /** The command that runs a class of Lockstep's in a new JVM, with the bindings at hand. */
  public List<String> javaCommand(Class<?> main, String... options) {
    return Stream.of(
            List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()),
            List.of(options),
            List.of(
                // A JVM that is killed would leave its performance counters' file behind.
                "-XX:-UsePerfData",
                "-Djava.library.path=" + folderOf(library),
                "-cp",
                String.join(
                    File.pathSeparator,
                    Stream.of(sourceOf(main), sourceOf(Helper.class), jar)
                        .map(Path::toString)
                        .distinct()
                        .toList()),
                main.getName()))
        .flatMap(List::stream)
        .toList();
  }

  /** The jar or folder that a class came from, which need not be on this JVM's own classpath. */
  private static Path sourceOf(Class<?> type) {
    var location = type.getProtectionDomain().getCodeSource().getLocation();
    try {
      return Path.of(location.toURI());
    } catch (URISyntaxException | RuntimeException e) {
      throw new LockstepException(
          "The mpi backend needs Lockstep's jar as a file of its own, but it was loaded from %s. Pass it with --jars."
              .formatted(location),
          e);
    }
  }

  private static Path locate(
      String name, String setting, @Nullable String value, Stream<Path> usualFolders) {
    if (value != null) {
      if (!new File(value).isFile()) {
        throw new LockstepException(
            "%s = %s is not a file on this host. Give the full path of %s, or unset it."
                .formatted(setting, value, name));
      }
      return real(Path.of(value));
    }
    return usualFolders
        .map(folder -> folder.resolve(name))
        .filter(Files::isRegularFile)
        .findFirst()
        .map(MpiInstallation::real)
        .orElseThrow(
            () ->
                new MpiMissingException(
                    "The mpi backend needs %s, and it is in none of the usual places. %s; or set %s."
                        .formatted(name, INSTALL, setting)));
  }

  private static Stream<Path> libraryFolders(Path prefix) {
    String arch = System.getProperty("os.arch").replace("amd64", "x86_64");
    String debian = "lib/" + arch + "-linux-gnu";
    return Stream.of("lib", "lib64", debian, debian + "/openmpi/lib").map(prefix::resolve);
  }

  private static Stream<Path> searchPath(String variable) {
    return Stream.of(System.getenv().getOrDefault(variable, "").split(File.pathSeparator))
        .filter(folder -> !folder.isEmpty())
        .map(Path::of);
  }

  private static Path folderOf(Path file) {
    return Objects.requireNonNull(file.getParent());
  }

  private static Path real(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException e) {
      return path.toAbsolutePath();
    }
  }

  private static String versionOf(Path mpirun) {
    String answer = askVersion(mpirun);
    Matcher version = VERSION.matcher(answer);
    if (!version.find() || !version.group(1).startsWith("4.")) {
      throw new LockstepException(
          "The mpi backend needs Open MPI 4, but `%s --version` gave: %s. %s; or set %s."
              .formatted(
                  mpirun,
                  answer.lines().findFirst().orElse("nothing"),
                  INSTALL,
                  MpiSettings.MPIRUN));
    }
    return version.group(1);
  }

  private static String askVersion(Path mpirun) {
    try {
      Process process =
          new ProcessBuilder(mpirun.toString(), "--version").redirectErrorStream(true).start();
      try {
        return process.waitFor(VERSION_SECONDS, TimeUnit.SECONDS)
            ? new String(process.getInputStream().readAllBytes(), UTF_8)
            : "no answer in " + VERSION_SECONDS + "s";
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      return String.valueOf(e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("Interrupted while asking " + mpirun + " for its version.", e);
    }
  }
}
