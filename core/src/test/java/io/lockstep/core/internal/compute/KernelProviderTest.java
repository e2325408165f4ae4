package io.lockstep.core.internal.compute;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.core.Placement;
import io.lockstep.core.internal.block.HostProducts;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.util.Cores;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class KernelProviderTest {
  @Test
  void theHostsProductsAreChosenAndLoggedOnceWithTheFlagThatWouldHelp() {
    List<String> lines = new ArrayList<>();
    var host = new MemoryPool(null, 1 << 20, "");
    try (var cores = new Cores(1)) {
      var provider = new KernelProvider(new RankMemory(host, () -> host), cores, lines::add);
      provider.at(Placement.HOST).vectors();
      assertThat(lines).isEmpty();

      assertThat(provider.at(Placement.HOST).multipliers().get())
          .hasSameClassAs(provider.at(Placement.HOST).multipliers().get());
    }
    assertThat(lines).singleElement().asString().startsWith("Products on the host use");
    assertThat(lines.get(0).contains("--add-modules=jdk.incubator.vector"))
        .isEqualTo(KernelProvider.fastestProducts() == HostProducts.JAVA_BLAS);
  }
}
