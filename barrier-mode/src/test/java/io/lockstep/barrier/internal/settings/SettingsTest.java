package io.lockstep.barrier.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @Test
  void valuesAreInSparksUnits() {
    var settings =
        new Settings(
            Map.of(
                "spark.lockstep.timeout",
                "30",
                "spark.lockstep.memory.host",
                "2g",
                "spark.lockstep.backend",
                "NCCL "));

    assertThat(settings.get(Settings.TIMEOUT)).isEqualTo(Duration.ofSeconds(30));
    assertThat(settings.get(Settings.SCHEDULING_TIMEOUT)).isEqualTo(Duration.ofMinutes(2));
    assertThat(settings.find(Settings.HOST_MEMORY)).contains(2L << 30);
    assertThat(settings.get(Settings.BACKEND)).isEqualTo(BackendChoice.NCCL);
  }

  @ParameterizedTest
  @CsvSource({
    "backend,gloo,mpi or embedded",
    "timeout,0s,30s",
    "timeout,soon,30s",
    "memory.gpu,lots,2g",
    "ranksPerExecutor,0,from 1",
    "gpu.shared,yes,true or false"
  })
  void aBadValueIsNamedWithWhatWouldDo(String name, String value, String cure) {
    assertThatThrownBy(() -> new Settings(Map.of("spark.lockstep." + name, value)))
        .hasMessageContainingAll("spark.lockstep." + name, "'" + value + "'", cure);
  }

  @ParameterizedTest
  @CsvSource({"timout,timeout", "ranks,ranksPerExecutor"})
  void anUnknownKeyNamesTheNearest(String typed, String meant) {
    assertThat(new Settings(Map.of("spark.lockstep." + typed, "1", "spark.other", "1")).warnings())
        .singleElement()
        .asString()
        .endsWith("spark.lockstep." + meant + ".");
  }

  @Test
  void theManualListsEverySettingAsTheCodeDefinesIt() throws IOException {
    var rows =
        Files.readAllLines(Path.of(System.getProperty("project.root"), "docs", "settings.md"))
            .stream()
            .filter(line -> line.startsWith("| `spark.lockstep."));

    assertThat(rows)
        .containsExactlyElementsOf(
            Settings.ALL.stream()
                .map(
                    each ->
                        "| `%s` | %s | %s |"
                            .formatted(
                                each.key(),
                                each.fallback() == null ? "-" : "`" + each.fallback() + "`",
                                each.description()))
                .toList());
  }
}
