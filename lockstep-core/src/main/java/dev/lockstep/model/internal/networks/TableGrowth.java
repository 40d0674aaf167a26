package dev.lockstep.model.internal.networks;

import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Vocabulary;
import dev.lockstep.nn.Module;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Where the rows of one table lie in that of an earlier model, whose vocabularies were smaller. A
 * new value's row starts as a copy of the row that unseen values had, so the model first predicts
 * just what the earlier one did.
 *
 * @param columns those whose rows the table holds, one after another
 */
public record TableGrowth(List<Categorical> columns, Features earlier) {
  /** For each of a model's tables, by its name. */
  public static Map<String, TableGrowth> of(Module model, Features earlier) {
    Map<String, TableGrowth> tables = new HashMap<>();
    Fields.tablesOf(model)
        .forEach((name, columns) -> tables.put(name, new TableGrowth(columns, earlier)));
    return tables;
  }

  public long earlierRows() {
    return columns.stream().mapToLong(column -> earlierVocabulary(column).size()).sum();
  }

  /** For each row, the earlier table's. */
  public int[] origins() {
    IntStream.Builder origins = IntStream.builder();
    int next = 0;
    for (Categorical column : columns) {
      int first = next;
      column.vocabulary().idsIn(earlierVocabulary(column)).forEach(id -> origins.add(first + id));
      next += earlierVocabulary(column).size();
    }
    return origins.build().toArray();
  }

  private Vocabulary earlierVocabulary(Categorical column) {
    return ((Categorical) earlier.columns().get(earlier.names().indexOf(column.name())))
        .vocabulary();
  }
}
