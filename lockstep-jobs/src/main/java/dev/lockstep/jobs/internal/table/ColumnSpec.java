package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Setting;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** What a job says about one column, over what would be inferred. */
record ColumnSpec(Kind kind, List<Long> shape, double scale) {
  static final ColumnSpec INFERRED = new ColumnSpec(Kind.AUTO, List.of(), 1);

  enum Kind {
    AUTO,
    NUMERIC,
    TENSOR,
    IGNORE
  }

  static ColumnSpec read(Setting setting) {
    List<String> kinds =
        Arrays.stream(Kind.values()).map(kind -> kind.name().toLowerCase(Locale.ROOT)).toList();
    Kind kind = Kind.valueOf(setting.type().choice(kinds).toUpperCase(Locale.ROOT));
    if (kind != Kind.TENSOR) {
      return new ColumnSpec(kind, List.of(), 1);
    }
    return new ColumnSpec(
        kind,
        Arrays.stream(setting.option("shape").counts(1)).boxed().toList(),
        setting.option("scale").number(1));
  }

  /** False where the job has said all that there is to know. */
  boolean needsValues() {
    return kind != Kind.IGNORE && shape.isEmpty();
  }
}
