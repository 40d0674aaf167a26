package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.ColumnType;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Surveys rows that are in memory, all of which are trained on.
 *
 * @param names all their columns
 * @param rows gives them cleaned, with the columns that it is asked for, and each with its labels
 */
public record SampleProfiling(
    DataSection wanted, List<String> names, Function<List<String>, List<Chunk>> rows) {
  /** {@code sample} is what errors call the rows. */
  public Profile profile(String sample) {
    for (String name : wanted.mentioned()) {
      Require.that(
          names.contains(name) || wanted.spec(name).kind() == ColumnType.IGNORE,
          sample + " has no column " + Spelling.quote(name) + ". " + Spelling.hint(name, names));
    }
    Survey survey =
        new Survey(
            wanted,
            wanted.featuresAmong(names),
            name -> ColumnType.AUTO,
            true,
            FittingRules.CURRENT);
    feed(survey);
    if (survey.startsRecount()) {
      feed(survey);
    }
    Profile profile = survey.profile(sample);
    return profile.with(profile.features().columns(), wanted.unkept(names));
  }

  private void feed(Survey survey) {
    long firstRow = 0;
    for (Chunk chunk : rows.apply(survey.columns())) {
      int[] parts = new int[chunk.rows()];
      Arrays.fill(parts, Split.TRAINING);
      survey.add(chunk, firstRow, parts);
      firstRow += chunk.rows();
    }
  }
}
