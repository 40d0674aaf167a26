package dev.lockstep.model.internal.networks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class RowDropoutTest {
  private static final double SHARE = 0.25;
  private static final int ROWS = 400;
  private static final int WIDTH = 64;

  /** Rows that differ in one bit or two: ids that count up, and numbers that are 0 or 1. */
  private static Tensors rows(Tensor places) {
    Tensor halves = places.to(DType.FLOAT32).mul(0.5).unsqueeze(1);
    Tensor ids = halves.to(DType.INT32);
    return Tensors.of("categories", ids).with("numbers", halves.sub(ids).mul(2));
  }

  /** Those of two layers, for two members. */
  private static List<Tensor> masks(long step, Tensor places) {
    ThreadRandom.share(step);
    UnaryOperator<Tensor> drop = new RowDropout(SHARE, 2).masksOf(rows(places));
    Tensor ones = Tensor.ones(2, places.size(0), WIDTH);
    return List.of(drop.apply(ones), drop.apply(ones));
  }

  private static void assertIndependent(Tensor one, Tensor other) {
    double bothDropped = one.add(other).eq(0).to(DType.FLOAT32).mean().item();
    assertThat(bothDropped).isCloseTo(SHARE * SHARE, within(0.01));
  }

  @Test
  void itDropsItsShareAndScalesTheRest() {
    try (Scope scope = Scope.open()) {
      Tensor mask = masks(1, Tensor.arange(ROWS)).get(0);
      assertThat(mask.toFloatArray()).containsOnly(0, (float) (1 / (1 - SHARE)));
      assertThat(mask.mean().item()).isCloseTo(1, within(0.02));
    }
  }

  @Test
  void stepsLayersMembersAndRowsAreIndependent() {
    try (Scope scope = Scope.open()) {
      List<Tensor> layers = masks(1, Tensor.arange(ROWS));
      Tensor mask = layers.get(0);
      assertIndependent(mask, masks(2, Tensor.arange(ROWS)).get(0));
      assertIndependent(mask, layers.get(1));
      assertIndependent(mask.select(0, 0), mask.select(0, 1));
      assertIndependent(mask.narrow(1, 0, ROWS - 1), mask.narrow(1, 1, ROWS - 1));
      assertIndependent(mask.narrow(1, 0, ROWS - 2), mask.narrow(1, 2, ROWS - 2));
    }
  }

  @Test
  void aRowHasOneMaskWhereverItIsInABatch() {
    try (Scope scope = Scope.open()) {
      Tensor some = Tensor.of(new long[] {301, 7, 7, 0});
      assertThat(masks(1, some).get(1).toFloatArray())
          .isEqualTo(masks(1, Tensor.arange(ROWS)).get(1).indexSelect(1, some).toFloatArray());
    }
  }
}
