package io.lockstep.core.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import io.lockstep.core.LockstepException;
import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.cuda.CudaTarget;
import io.lockstep.core.internal.natives.LibC;
import io.lockstep.core.internal.natives.NativeLibraries;
import io.lockstep.core.internal.nccl.JNccl.ncclComm_t;
import io.lockstep.core.internal.nccl.JNccl.ncclConfig_t;
import io.lockstep.core.internal.nccl.JNccl.ncclUniqueId;
import io.lockstep.core.testing.Requirements;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Holds the binding to the real library and to its header. It needs no GPU. */
class JNcclTest {
  private static final NativeLibraries LIBRARIES = new NativeLibraries(List.of());

  private NativeLibrary library;

  @BeforeEach
  void needsNccl() {
    library = Requirements.library(() -> Nccl.load(LIBRARIES, CudaTarget.ANY));
  }

  @Test
  void theLibraryAnswers() {
    int[] version = {0};

    assertThat(JNccl.ncclGetVersion(version)).isEqualTo(JNccl.ncclSuccess);
    assertThat(version[0]).isGreaterThanOrEqualTo(JNccl.OLDEST_VERSION);
    assertThat(JNccl.ncclGroupStart()).isEqualTo(JNccl.ncclSuccess);
    assertThat(JNccl.ncclGroupEnd()).isEqualTo(JNccl.ncclSuccess);
  }

  @Test
  void anErrorCarriesNcclsOwnWarning() {
    var empty = new ncclComm_t();
    int result = JNccl.ncclCommGetAsyncError(empty, new int[1]);
    empty.free();

    assertThat(result).isEqualTo(JNccl.ncclInvalidArgument);
    assertThat(Nccl.failure("a test", result))
        .isExactlyInstanceOf(LockstepException.class)
        .hasMessageContainingAll("NCCL failed in a test", "invalid argument", "is NULL");
  }

  @Test
  void aRemoteErrorIsALostRank() {
    assertThat(Nccl.failure("ncclAllReduce", JNccl.ncclRemoteError))
        .isInstanceOf(RankLostException.class)
        .hasMessageContaining("remote process exited");
  }

  @Test
  void oldVersionsAreTurnedDown() {
    assertThat(Nccl.objection(2804)).contains("is version 2.8.4");
    assertThat(Nccl.objection(21701)).contains("is version 2.17.1");
    assertThat(Nccl.objection(21801)).isEmpty();
  }

  @Test
  void theBannerSaysWhichCudaItWasBuiltFor() {
    assertThat(Nccl.builtFor(library).orElseThrow()).isBetween(11, 13);
  }

  @Test
  void theHostIdReachesTheNativeEnvironment() {
    NcclEnvironment.actAsOwnHost("executor 7");

    assertThat(LibC.variable("NCCL_HOSTID")).isEqualTo("executor 7");
  }

  @Test
  void constantsAreTheHeaders() throws Exception {
    String header = header();
    List<Field> constants =
        Arrays.stream(JNccl.class.getFields()).filter(f -> f.getType() == int.class).toList();

    assertThat(constants).isNotEmpty();
    for (Field constant : constants) {
      String value = find(header, "\\b" + constant.getName() + "[ =]+(\\d+)").group(1);
      assertThat(constant.getInt(null)).as(constant.getName()).isEqualTo(Integer.parseInt(value));
    }
  }

  @Test
  void everyFunctionResolvesAndTakesWhatTheHeaderSays() throws IOException {
    String header = header();
    List<Method> functions =
        Arrays.stream(JNccl.Functions.class.getDeclaredMethods())
            .filter(method -> Modifier.isNative(method.getModifiers()))
            .toList();

    assertThat(functions).isNotEmpty();
    for (Method function : functions) {
      String name = function.getName();
      assertThat(library.getFunction(name).getName()).isEqualTo(name);
      String declared = find(header, "\\s" + name + "\\(([^)]*)\\);").group(1);
      assertThat(Arrays.stream(function.getParameterTypes()).map(JNcclTest::bytesOf))
          .as(name)
          .isEqualTo(
              Stream.of(declared.split(",", -1))
                  .filter(parameter -> !parameter.isBlank() && !parameter.equals("void"))
                  .map(JNcclTest::bytesOf)
                  .toList());
    }
  }

  @Test
  void theConfigurationIsTheStartOfTheHeaders() throws IOException {
    String header = header();
    var config = new ncclConfig_t();
    Matcher fields =
        Pattern.compile("([^;]*?(\\w+));")
            .matcher(find(header, "struct ncclConfig_v\\d+ \\{([^}]*)}").group(1));

    int offset = 0;
    while (offset < config.size && fields.find()) {
      int bytes = bytesOf(fields.group(1));
      offset = (offset + bytes - 1) / bytes * bytes;
      assertThat(config.offsetOf(fields.group(2))).as(fields.group(2)).isEqualTo(offset);
      offset += bytes;
    }

    assertThat(config.size).isEqualTo((offset + 7L) / 8 * 8).isEqualTo(config.size());
    assertThat(header).contains("0x" + Integer.toHexString(config.magic));
    assertThat(header).contains("NCCL_CONFIG_UNDEF_INT INT_MIN");
    assertThat(new ncclUniqueId().size()).isEqualTo(JNccl.NCCL_UNIQUE_ID_BYTES);
  }

  private static int bytesOf(Class<?> type) {
    return type == ncclUniqueId.class ? JNccl.NCCL_UNIQUE_ID_BYTES : type == int.class ? 4 : 8;
  }

  private static int bytesOf(String declaration) {
    if (declaration.matches("(?s).*(\\*|size_t|ncclComm_t|cudaStream_t).*")) {
      return 8;
    }
    return declaration.contains("ncclUniqueId") ? JNccl.NCCL_UNIQUE_ID_BYTES : 4;
  }

  /** The header that was installed with the library, without its comments. */
  private String header() throws IOException {
    Path file = Path.of(NativeLibraries.pathOf(library));
    Optional<Path> header =
        Stream.of(file.resolveSibling("../include/nccl.h"), Path.of("/usr/include/nccl.h"))
            .filter(Files::exists)
            .findFirst();
    Requirements.library(header.isPresent(), "No nccl.h was installed with " + file);
    return Files.readString(header.orElseThrow()).replaceAll("(?s)/\\*.*?\\*/", "");
  }

  private static Matcher find(String header, String pattern) {
    Matcher matcher = Pattern.compile(pattern).matcher(header);
    assertThat(matcher.find()).as("%s in nccl.h", pattern).isTrue();
    return matcher;
  }
}
