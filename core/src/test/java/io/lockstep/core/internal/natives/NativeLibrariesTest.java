package io.lockstep.core.internal.natives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NativeLibrariesTest {
  private static final Wanted THING =
      new Wanted("Thing", List.of("libthing.so.2", "libthing.so.1"), "Install thing.");

  @TempDir Path root;

  @Test
  void looksInTheSettingThenTheSystemCudaCondaAndPip() throws IOException {
    List<String> inOrder =
        List.of(
            file("my libs/libthing.so.2"),
            file("my libs/libthing.so.1"),
            file("loader/libthing.so.1"),
            "libthing.so.1",
            file("usr/lib64/libthing.so.2"),
            file("toolkit/lib64/libthing.so.2"),
            file("usr/local/cuda-13.0/lib64/libthing.so.2"),
            file("usr/local/cuda-12.6/lib64/libthing.so.2"),
            file("conda/lib/libthing.so.2"),
            file("conda/lib/python3.12/site-packages/nvidia/nccl/lib/libthing.so.2"),
            file("venv/lib/python3.11/site-packages/nvidia/cu13/lib/libthing.so.2"),
            file("usr/local/lib/python3.10/dist-packages/nvidia/cuda_nvrtc/lib/libthing.so.1"));
    file("usr/local/cuda-13.0/lib64/stubs/libthing.so.2");
    Files.writeString(Path.of(file("etc/ld.so.cache")), "libthing.so.1\0libthing.so.20\0");
    var libraries =
        new NativeLibraries(
            List.of(root + "/absent", root + "/my libs"),
            Map.of(
                "LD_LIBRARY_PATH", ":" + root + "/loader",
                "CUDA_HOME", root + "/toolkit",
                "CONDA_PREFIX", root + "/conda",
                "PATH", root + "/venv/bin"),
            root);

    assertThat(libraries.candidates(THING)).isEqualTo(inOrder);
  }

  @Test
  void aMissingLibraryIsNamedWithThePlacesAndTheCure() {
    assertThatThrownBy(() -> new NativeLibraries(List.of("/my/libs"), Map.of(), root).open(THING))
        .isInstanceOf(LockstepException.class)
        .hasMessageContainingAll(
            "Thing was not found",
            "Install thing.",
            "spark.lockstep.libraryPath",
            "libthing.so.2 or libthing.so.1",
            "/my/libs",
            "usr/local/cuda/lib64");
  }

  @Test
  void aBrokenFileIsNamedWithTheLoadersReason() throws IOException {
    String broken = file("usr/lib/libthing.so.1");

    assertThatThrownBy(() -> new NativeLibraries(List.of(), Map.of(), root).open(THING))
        .isInstanceOf(LockstepException.class)
        .hasMessageContainingAll(broken + " does not load", "file too short", "Install thing.");
  }

  @Test
  void aLibraryThatNeedsCondasCppRuntimeSaysHowToPreloadIt() throws IOException {
    String runtime = file("conda/lib/libstdc++.so.6");
    String loader = "/lib/libstdc++.so.6: version `CXXABI_1.3.15' not found";

    assertThat(NativeLibraries.whyNotLoaded(file("conda/lib/libthing.so.2"), loader))
        .contains("LD_PRELOAD=" + runtime);
    assertThat(NativeLibraries.whyNotLoaded(file("other/libthing.so.2"), loader)).contains(loader);
  }

  private String file(String name) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.createFile(file).toString();
  }
}
