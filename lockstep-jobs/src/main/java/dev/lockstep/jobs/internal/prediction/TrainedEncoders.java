package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.nn.Module;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Finds the networks of the columns that a command names. */
final class TrainedEncoders {
  private TrainedEncoders() {}

  /**
   * Those of all columns of a {@code kind}, if none is named. {@code noun} is the user's word for
   * it.
   */
  static List<ColumnEncoder> of(
      Module model,
      Class<? extends EmbeddedColumn> kind,
      String noun,
      List<String> names,
      Consumer<Notice> notes) {
    Module one = model;
    if (model instanceof FoldAverage average) {
      notes.accept(
          Notice.info("each fold has trained its own encoders, and those of the first are taken"));
      one = average.models().get(0);
    }
    Map<String, ColumnEncoder> all = new LinkedHashMap<>();
    ColumnEncoder.in(one).values().stream()
        .filter(encoder -> kind.isInstance(encoder.column))
        .forEach(encoder -> all.put(encoder.column.name(), encoder));
    Require.that(!all.isEmpty(), "the model has no " + noun);
    for (String name : names) {
      Require.that(
          all.containsKey(name),
          "--column: the model has no "
              + noun
              + " named "
              + Spelling.quote(name)
              + ". "
              + Spelling.hint(name, all.keySet()));
    }
    return names.isEmpty()
        ? List.copyOf(all.values())
        : names.stream().distinct().map(all::get).toList();
  }
}
