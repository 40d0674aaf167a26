package dev.lockstep.services.programs;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchStream;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.data.Pipeline;
import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/**
 * Rows that hold their own number. The settings are {@code rows}, and optionally {@code wait_ms},
 * {@code width} and {@code bad_row}.
 */
public final class Ids implements Pipeline.Factory {
  @Override
  public Dataset build(Map<String, Object> settings) {
    ToIntFunction<String> number = key -> ((Number) settings.getOrDefault(key, 0)).intValue();
    Tensor payload = Tensor.zeros(1024, Math.max(1, number.applyAsInt("width"))).keep();
    return Datasets.ofBatches(
        number.applyAsInt("rows"),
        rows -> {
          Daemons.pause(Duration.ofMillis(number.applyAsInt("wait_ms")));
          if (settings.containsKey("bad_row")
              && Arrays.stream(rows).anyMatch(row -> row == number.applyAsInt("bad_row"))) {
            throw new IllegalStateException("planted");
          }
          return Batch.of(payload.narrow(0, 0, rows.length), Tensor.of(rows));
        });
  }

  /** The ids of each batch. */
  public static List<List<Long>> read(BatchStream stream) {
    List<List<Long>> batches = new ArrayList<>();
    try (stream) {
      stream.forEachRemaining(
          batch ->
              batches.add(Arrays.stream(batch.labels().only().toLongArray()).boxed().toList()));
    }
    return batches;
  }
}
