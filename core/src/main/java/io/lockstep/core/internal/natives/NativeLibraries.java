package io.lockstep.core.internal.natives;

import com.sun.jna.Library;
import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Finds native libraries: in the user's directories, and then in the usual system, CUDA, conda and
 * pip places. Looking loads nothing native, so a missing library is known quickly. Thread-safe.
 */
public final class NativeLibraries {
  private static final String SETTING = "spark.lockstep.libraryPath";

  /** RTLD_LAZY without RTLD_GLOBAL, so that a rejected version cannot lend its symbols. */
  public static final Map<String, Object> OPEN_OPTIONS = Map.of(Library.OPTION_OPEN_FLAGS, 1);

  /** JNA unloads a library that nothing refers to, and these have threads of their own. */
  private static final Map<String, NativeLibrary> OPENED = new ConcurrentHashMap<>();

  private final List<String> extraDirs;
  private final Map<String, String> environment;
  private final Path root;

  public NativeLibraries(List<String> extraDirs) {
    this(extraDirs, System.getenv(), Path.of("/"));
  }

  NativeLibraries(List<String> extraDirs, Map<String, String> environment, Path root) {
    this.extraDirs = List.copyOf(extraDirs);
    this.environment = environment;
    this.root = root;
  }

  /** Opens the first file that loads. */
  public NativeLibrary open(Wanted wanted) {
    return open(wanted, library -> Optional.empty());
  }

  /**
   * Opens the first file that loads and meets no objection.
   *
   * @throws LockstepException if there is none, with where it looked and what it turned down
   */
  public NativeLibrary open(Wanted wanted, Function<NativeLibrary, Optional<String>> objection) {
    List<String> rejected = new ArrayList<>();
    for (String file : candidates(wanted)) {
      try {
        NativeLibrary library = load(file);
        Optional<String> reason = objection.apply(library);
        if (reason.isEmpty()) {
          return library;
        }
        rejected.add(file + " " + reason.get());
      } catch (LinkageError e) {
        rejected.add(whyNotLoaded(file, String.valueOf(e.getMessage())));
      }
    }
    throw new LockstepException(
        "%s %s If it is installed elsewhere, add its directory to %s. Looked for %s in: %s."
            .formatted(
                rejected.isEmpty()
                    ? wanted.name() + " was not found."
                    : "%s cannot be used: %s."
                        .formatted(wanted.name(), String.join("; ", rejected)),
                wanted.cure(),
                SETTING,
                String.join(" or ", wanted.fileNames()),
                String.join(", ", directories().stream().map(Path::toString).toList())));
  }

  /**
   * Loads the files beside a library whose names match {@code glob}. The library can then open them
   * by name, although their directory is not on the loader's path.
   */
  public static void loadBeside(NativeLibrary library, String glob) {
    Path directory = Path.of(fileOf(library)).getParent();
    if (directory != null) {
      matching(directory, glob).forEach(file -> load(file.toString()));
    }
  }

  /** The file as it was opened: a path, or a bare name if the system's loader found it. */
  public static String fileOf(NativeLibrary library) {
    return library.getFile().getPath();
  }

  /** Where the file is. If the system's loader found it, only the process's map says so. */
  public static String pathOf(NativeLibrary library) {
    String file = fileOf(library);
    if (file.contains("/")) {
      return file;
    }
    String stem = "/" + file.replaceFirst("\\.so.*", ".so");
    try (Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
      return maps.filter(line -> line.contains(stem))
          .map(line -> line.substring(line.indexOf('/')))
          .findFirst()
          .orElse(file);
    } catch (IOException e) {
      return file;
    }
  }

  /** The files to try, in order. A bare name is left to the system's loader. */
  List<String> candidates(Wanted wanted) {
    List<String> files = new ArrayList<>(existing(chosenDirectories(), wanted));
    String cache = loaderCache();
    wanted.fileNames().stream().filter(name -> cache.contains(name + '\0')).forEach(files::add);
    files.addAll(existing(directories(), wanted));
    return files.stream().distinct().toList();
  }

  static String whyNotLoaded(String file, String loaderMessage) {
    String reason = String.join(" ", loaderMessage.lines().limit(2).toList());
    Path runtime = Path.of(file).resolveSibling("libstdc++.so.6");
    // Conda's libraries expect conda's C++ runtime, and a process cannot have a second one.
    if (reason.contains("libstdc++.so.6: version") && Files.exists(runtime)) {
      return ("%s needs a newer C++ runtime than this JVM has loaded: start the JVM with"
              + " LD_PRELOAD=%s (for executors, set spark.executorEnv.LD_PRELOAD)")
          .formatted(file, runtime);
    }
    return "%s does not load (%s)".formatted(file, reason);
  }

  private static NativeLibrary load(String file) {
    return OPENED.computeIfAbsent(file, name -> NativeLibrary.getInstance(name, OPEN_OPTIONS));
  }

  private static List<String> existing(List<Path> directories, Wanted wanted) {
    return directories.stream()
        .flatMap(directory -> wanted.fileNames().stream().map(directory::resolve))
        .filter(Files::isRegularFile)
        .map(file -> file.toAbsolutePath().toString())
        .toList();
  }

  private List<Path> chosenDirectories() {
    return Stream.concat(extraDirs.stream().map(Path::of), paths("LD_LIBRARY_PATH")).toList();
  }

  private List<Path> directories() {
    Set<Path> all = new LinkedHashSet<>(chosenDirectories());
    Stream.of(
            "usr/lib/x86_64-linux-gnu",
            "usr/lib64",
            "usr/lib",
            "usr/local/lib",
            "usr/lib/wsl/lib",
            "usr/local/nvidia/lib64")
        .forEach(directory -> all.add(root.resolve(directory)));

    List<Path> toolkits = new ArrayList<>(paths("CUDA_HOME", "CUDA_PATH").toList());
    toolkits.add(root.resolve("usr/local/cuda"));
    toolkits.addAll(matching(root.resolve("usr/local"), "cuda-*"));
    toolkits.add(root.resolve("opt/cuda"));
    toolkits.forEach(toolkit -> all.add(toolkit.resolve("lib64")));

    paths("CONDA_PREFIX").forEach(prefix -> all.add(prefix.resolve("lib")));

    List<Path> pythons = new ArrayList<>(paths("VIRTUAL_ENV", "CONDA_PREFIX").toList());
    paths("HOME").forEach(home -> pythons.add(home.resolve(".local")));
    paths("PATH").forEach(bin -> pythons.add(bin.resolveSibling("")));
    pythons.add(root.resolve("usr/local"));
    pythons.stream()
        .flatMap(prefix -> matching(prefix.resolve("lib"), "python3*").stream())
        .flatMap(python -> matching(python, "{site,dist}-packages").stream())
        .flatMap(site -> matching(site.resolve("nvidia"), "{cu1?,cuda_nvrtc,nccl,cublas}").stream())
        .forEach(wheel -> all.add(wheel.resolve("lib")));
    return List.copyOf(all);
  }

  private Stream<Path> paths(String... variables) {
    return Arrays.stream(variables)
        .flatMap(variable -> Arrays.stream(environment.getOrDefault(variable, "").split(":")))
        .filter(entry -> !entry.isEmpty())
        .map(Path::of);
  }

  /** The names that the loader knows, each ending in a zero byte, among other bytes. */
  private String loaderCache() {
    try {
      return Files.readString(root.resolve("etc/ld.so.cache"), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      return "";
    }
  }

  /** The last in the alphabet first, which is mostly the newest; none if it cannot be read. */
  private static List<Path> matching(Path directory, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, glob)) {
      entries.forEach(found::add);
    } catch (IOException e) {
      return List.of();
    }
    found.sort(Comparator.reverseOrder());
    return found;
  }
}
