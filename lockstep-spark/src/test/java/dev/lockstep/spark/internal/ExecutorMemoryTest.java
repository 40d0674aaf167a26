package dev.lockstep.spark.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.model.internal.networks.ModelSize;
import dev.lockstep.nn.Linear;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class ExecutorMemoryTest {
  /** 64 MiB of weights, and as much again for the gradient and each of Adam's two states. */
  private static List<String> check(SparkConf conf) {
    List<String> notes = new ArrayList<>();
    new ExecutorMemory(conf)
        .checkTraining(
            () -> new Linear(4095, 4096),
            new ModelSize.States(2, 2),
            0,
            notice -> notes.add(notice.line()));
    return notes;
  }

  @Test
  void tensorsThatCannotFitAreRefusedWhereExecutorsAreKilledForIt() {
    SparkConf conf = new SparkConf(false).set("spark.executor.cores", "4");
    assertThat(check(conf.setMaster("local[4]"))).isEmpty();
    assertThatThrownBy(() -> check(conf.setMaster("yarn")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("1024 MiB for tensors", "gives 384 MiB", "memoryOverhead=2560m");
    assertThat(check(conf.set("spark.task.cpus", "4")))
        .singleElement()
        .asString()
        .contains("256 MiB");
    assertThat(check(conf.set("spark.executor.memory", "10g"))).isEmpty();
  }
}
