package dev.lockstep.jobs.internal.survey;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.Scale;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

class BinningTest {
  /** A column refuses numbers that no float can hold. */
  private static final double[] EXTREMES = {
    -Float.MAX_VALUE, -1e-300, -0.0, 0, Float.MIN_VALUE, 1e-300, Float.MAX_VALUE
  };

  private static final List<ToDoubleFunction<Random>> KINDS =
      List.of(
          Random::nextGaussian,
          random -> random.nextInt(50),
          random -> random.nextInt(2),
          random -> 7,
          random -> random.nextInt(20) == 0 ? random.nextGaussian() : 0,
          random -> random.nextGaussian() * 1e37,
          random -> random.nextGaussian() * 1e-300,
          random -> random.nextInt(2) * Float.MIN_VALUE,
          // Their logarithms are equal.
          random -> random.nextGaussian() * 1e-30,
          random -> EXTREMES[random.nextInt(EXTREMES.length)]);

  /** The three elements of each value. */
  private static float[][] encode(Features features, double[] values) {
    ChunkBuilder chunk = new ChunkBuilder(1, values.length);
    Arrays.stream(values).forEach(value -> chunk.add((cells, column) -> cells.add(value)));
    EncodedRows rows =
        EncodedRows.of(
            new BatchLayout(features, null), List.of(chunk.build(RowLocations.named(""))));
    FloatBuffer all =
        rows.bytes().values().iterator().next().order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
    float[][] encoded = new float[values.length][NumericColumn.BINNED_WIDTH];
    Arrays.stream(encoded).forEach(all::get);
    return encoded;
  }

  private static Features column(double[] sorted, boolean log) {
    Bins bins = NumberStatistics.of(sorted, sorted.length, log).bins();
    return new Features(List.of(new NumericColumn("x", new Scale(0, 1), log).with(bins)));
  }

  @Test
  void anyColumnsEncodingIsBoundedRisesAndSurvivesSaving() {
    Random random = new Random(0);
    for (int trial = 0; trial < 400; trial++) {
      List<ToDoubleFunction<Random>> mixed =
          random.ints(1 + random.nextInt(2), 0, KINDS.size()).mapToObj(KINDS::get).toList();
      double[] sorted =
          DoubleStream.generate(() -> mixed.get(random.nextInt(mixed.size())).applyAsDouble(random))
              .limit(random.nextInt(trial % 4 == 0 ? 4 : 400))
              .map(Cells::rounded)
              .sorted()
              .toArray();
      Features features = column(sorted, random.nextBoolean());
      JsonNode saved = Json.parse(features.toJson().toString());
      assertThat(Features.fromJson(Setting.root(saved, path -> path))).isEqualTo(features);

      Bins bins = features.bins().get(0);
      double[] values =
          DoubleStream.concat(Arrays.stream(sorted), Arrays.stream(EXTREMES)).sorted().toArray();
      float[][] encoded = encode(features, values);
      float[] before = {-3, -bins.belowMedian()};
      for (float[] own : encoded) {
        assertThat(own[0]).as("scaled, in trial %d", trial).isBetween(before[0], 3f);
        assertThat(own[1])
            .as("position, in trial %d", trial)
            .isBetween(before[1], (float) (bins.count() - bins.belowMedian()));
        assertThat(own[2]).isBetween(0f, (float) bins.frequentValues());
        before = own;
      }
      if (sorted.length > 0) {
        float[][] special =
            encode(features, new double[] {sorted[(sorted.length - 1) / 2], -0.0, 0});
        assertThat(special[0])
            .as("the median of %s", saved)
            .usingComparatorWithPrecision(1e-30f)
            .startsWith(0, 0);
        assertThat(special[1][2]).isEqualTo(special[2][2]);
      }
    }
  }

  @Test
  void aDominantValueHasItsOwnCodeAndLeavesTheBinsToTheOthers() {
    double[] rare = new Random(0).doubles(500, 1, 2).sorted().toArray();
    double[] sorted =
        DoubleStream.concat(Arrays.stream(new double[9500]), Arrays.stream(rare)).toArray();
    Features features = column(sorted, false);
    double[] even = new Random(0).doubles(10_000).sorted().toArray();

    assertThat(features.bins().get(0).count())
        .isGreaterThanOrEqualTo(column(even, false).bins().get(0).count() - 2);
    float[][] encoded = encode(features, new double[] {0, rare[0], Double.NaN});
    assertThat(Arrays.stream(encoded).map(each -> each[2])).containsExactly(1f, 0f, -1f);
  }
}
