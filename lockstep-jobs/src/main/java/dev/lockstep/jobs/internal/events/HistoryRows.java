package dev.lockstep.jobs.internal.events;

import static java.util.Objects.requireNonNull;

import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.model.internal.recommend.NextItemNetwork;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Staged rows, as a {@link NextItemNetwork} takes them.
 *
 * @param ranked whether they are to be ranked, and not trained on
 */
record HistoryRows(
    Dataset spans, Dataset events, NextItemJob job, boolean ranked, String fingerprint)
    implements Dataset {
  @Override
  public long size() {
    return spans.size();
  }

  @Override
  public int prefetch() {
    return events.prefetch();
  }

  @Override
  public Batch read(long[] rows) {
    Map<String, Tensor> inputs = new LinkedHashMap<>(spans.read(rows).inputs().asMap());
    long[] where = requireNonNull(inputs.remove(HistoryWriter.SPAN)).toLongArray();
    long[] places =
        IntStream.range(0, rows.length)
            .mapToObj(row -> LongStream.range(where[2 * row], where[2 * row] + where[2 * row + 1]))
            .flatMapToLong(each -> each)
            .toArray();
    long[] items = events.read(places).inputs().only().toLongArray();
    List<long[]> latest = new ArrayList<>();
    List<long[]> hidden = new ArrayList<>();
    long[] next = new long[rows.length];
    for (int row = 0, start = 0; row < rows.length; row++) {
      int end = start + (int) where[2 * row + 1];
      latest.add(
          Arrays.copyOfRange(items, Math.max(start, end - job.sizes().maxLength() - 1), end));
      hidden.add(
          Arrays.stream(items, start, ranked && !job.events().repeats() ? end - 1 : start)
              .distinct()
              .toArray());
      next[row] = items[end - 1];
      start = end;
    }
    inputs.put(NextItemNetwork.HISTORY, NextItemNetwork.padded(latest));
    if (ranked) {
      inputs.put(NextItemNetwork.HIDDEN, NextItemNetwork.padded(hidden));
    }
    return new Batch(Tensors.of(inputs), Tensors.of(Batch.LABEL, Tensor.of(next)));
  }
}
