package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.ColumnType;
import java.util.List;

/** Surveys a table of files. */
public record Profiling(TableSource source, DataSection wanted, long seed) {
  /** Reads all rows once, and a second time those of any column that needs it. */
  public Profile profile() {
    Table table = source.table();
    List<String> names = table.names(wanted.mentioned());
    List<String> features = wanted.featuresAmong(names);
    Survey survey =
        new Survey(wanted, features, name -> ColumnType.AUTO, true, table.options().rules());
    // With the rest of the target, the spool holds all that encoding will ask for.
    List<String> rest =
        wanted.targetNames().subList(wanted.labels().size(), wanted.targetNames().size());
    Scan.Result first = feed(survey, rest, "reading");
    if (survey.startsRecount()) {
      feed(survey, List.of(), "looking again at");
    }
    Profile profile = survey.profile(table.toString()).withDecimals(first.decimals());
    return profile.with(profile.features().columns(), wanted.unkept(names));
  }

  private Scan.Result feed(Survey survey, List<String> further, String verb) {
    HoldOut holdOut = new HoldOut(wanted.heldOut(), seed);
    boolean inOrder = source.table().options().rules().surveysInOrder();
    Scan.Pass pass =
        rows -> {
          Chunk chunk = rows.get(0);
          long firstRow = holdOut.rows();
          boolean[] heldOut = holdOut.next(chunk.rows());
          Runnable add = () -> survey.add(chunk, firstRow, heldOut);
          return () -> {
            if (inOrder) {
              return add;
            }
            add.run();
            return Scan.DONE;
          };
        };
    return source.scan(survey.columns(), further).labelled().run(verb, pass);
  }
}
