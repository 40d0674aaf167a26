package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.split.SplitPass;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.ColumnType;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Surveys a table of files.
 *
 * @param splitting divides its rows, and is told which columns will be read afterwards
 */
public record Profiling(
    TableSource source, DataSection wanted, Function<List<String>, Split> splitting) {
  /**
   * {@code lasts} is whether the profile holds for as long as the table's own files stay the same.
   */
  public record Found(Profile profile, boolean lasts) {}

  /** Reads all rows once, and a second time those of any column that needs it. */
  public Found profile() {
    Table table = source.table();
    List<String> names = table.names(wanted.mentioned());
    List<String> features = wanted.featuresAmong(names);
    Survey survey =
        new Survey(
            wanted,
            features,
            name -> table.holdsPictures() ? ColumnType.IMAGE : ColumnType.AUTO,
            true,
            table.options().rules());
    // With the rest of the target, the spool holds all that encoding will ask for.
    List<String> rest = Stream.ofNullable(DataSection.group(wanted.setting)).toList();
    Split split = splitting.apply(Stream.concat(survey.columns().stream(), rest.stream()).toList());
    Scan.Result first = feed(survey, split, rest, "reading");
    if (survey.startsRecount()) {
      feed(survey, split, List.of(), "looking again at");
    }
    Profile profile =
        survey.profile(table.toString()).withDecimals(first.decimals(), wanted.weight());
    if (table.holdsPictures()) {
      profile = profile.withLabels(profile.labels().stream().map(LabelProfile::asNames).toList());
    }
    return new Found(
        profile.with(profile.features().columns(), wanted.unkept(names)),
        table.holdsPictures() || !survey.looksAtFiles());
  }

  private Scan.Result feed(Survey survey, Split split, List<String> further, String verb) {
    SplitPass dividing = new SplitPass(split, survey.columns());
    AtomicLong seen = new AtomicLong();
    boolean inOrder = source.table().options().rules().surveysInOrder();
    Scan.Pass pass =
        rows -> {
          Chunk chunk = rows.get(0);
          long firstRow = seen.getAndAdd(chunk.rows());
          Supplier<int[]> parts = dividing.plan(rows);
          Runnable add = () -> survey.add(chunk, firstRow, parts.get());
          return () -> {
            if (inOrder) {
              return add;
            }
            add.run();
            return Scan.DONE;
          };
        };
    return source.scan(dividing.columns(), further).labelled().run(verb, pass);
  }
}
