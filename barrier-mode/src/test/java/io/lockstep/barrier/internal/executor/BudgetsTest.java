package io.lockstep.barrier.internal.executor;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class BudgetsTest {
  @Test
  void inAContainerTheHostBudgetStaysInsideTheOverhead() {
    var conf = new SparkConf(false).setMaster("yarn");

    assertThat(Budgets.defaultForHost(conf)).isEqualTo(192L << 20);
    assertThat(Budgets.defaultForHost(conf.set("spark.executor.memory", "20g")))
        .isEqualTo(1L << 30);
    assertThat(
            Budgets.defaultForHost(
                conf.setMaster("k8s://cluster").set("spark.executor.memoryOverhead", "8192")))
        .isEqualTo(4L << 30);
  }
}
