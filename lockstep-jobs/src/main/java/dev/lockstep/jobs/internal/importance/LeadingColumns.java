package dev.lockstep.jobs.internal.importance;

import dev.lockstep.data.Dataset;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The importance of a model's leading columns, for as little work as the end of a run can spare.
 */
public final class LeadingColumns {
  private static final double OPERATIONS = 5e10;
  private static final int MOST_DRAWS = 4_000;
  private static final int LEAST_DRAWS = 32;

  /** Of more columns than this, only those that move the answers most are measured. */
  private static final int MOST_MEASURED = 50;

  private static final int SHORTLIST = 25;
  private static final int LEAST_TO_SCREEN = 2;

  private LeadingColumns() {}

  /**
   * Scores each module on the rows at the same place. It is empty if the model is too large for
   * that, or if there are too few rows that count.
   */
  public static Optional<Importances> measure(
      ModelSpec spec,
      List<Head> heads,
      List<Module> modules,
      List<Dataset> rows,
      Runnable progress) {
    List<String> columns = spec.features().names();
    boolean screens = columns.size() > MOST_MEASURED;
    WorkBudget budget = WorkBudget.of(OPERATIONS / (screens ? 2 : 1), spec, modules.get(0));
    int draws = Math.min(MOST_DRAWS, budget.rowsPerColumn(screens ? SHORTLIST : columns.size()));
    int screened = Math.min(MOST_DRAWS, budget.rowsPerColumn(columns.size()));
    if (draws < LEAST_DRAWS
        || screened < LEAST_TO_SCREEN
        || rows.stream().allMatch(each -> each.size() < 2)) {
      return Optional.empty();
    }
    List<PermutationImportance.Subject> subjects =
        IntStream.range(0, modules.size())
            .mapToObj(i -> PermutationImportance.Subject.of(modules.get(i), rows.get(i), progress))
            .toList();
    PermutationImportance importance = new PermutationImportance(spec, subjects);
    if (screens) {
      // A few rows tell which columns move the answers, where the loss would need hundreds.
      columns =
          importance.measure(Criterion.movement(spec), columns, screened).columns().stream()
              .limit(SHORTLIST)
              .map(Importances.Entry::column)
              .toList();
    }
    List<Head> losses =
        heads.stream()
            .map(head -> new Head(head.label(), head.output(), head.loss(), List.of()))
            .toList();
    return Optional.of(importance.measure(Criterion.loss(spec, losses), columns, draws))
        .filter(found -> !Double.isNaN(found.baseline()));
  }
}
