package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.BagColumn;
import dev.lockstep.model.internal.Dates;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a job says about one column, over what would be inferred. A count of 0 means "not set".
 *
 * @param log null to decide from the values
 */
public record ColumnSpec(
    Kind kind,
    List<Long> shape,
    double scale,
    @Nullable Boolean log,
    int hashBuckets,
    int minCount,
    String separator,
    int maxLength,
    Dates.Order order)
    implements Serializable {
  private static final Pattern ID_NAME =
      Pattern.compile("(?i:(.*[^a-z])?(id|key|zip|zipcode|postcode))|.*[a-z](Id|ID)");

  static final ColumnSpec INFERRED = read(Setting.root(Json.object(), path -> path));

  public enum Kind {
    AUTO,
    NUMERIC,
    CATEGORY,
    MULTI_CATEGORY,
    DATE,
    TENSOR,
    IGNORE
  }

  static ColumnSpec read(Setting setting) {
    Kind kind = setting.type().choice(Kind.class, Kind.AUTO);
    // A key of another kind is never asked for, and so is reported as unknown.
    Setting none = Setting.root(Json.object(), path -> path);
    Setting tensor = kind == Kind.TENSOR ? setting : none;
    Setting bag = kind == Kind.MULTI_CATEGORY ? setting : none;
    Setting category = kind == Kind.CATEGORY ? setting : bag;
    Setting log = (kind == Kind.NUMERIC ? setting : none).option("log");
    return new ColumnSpec(
        kind,
        Arrays.stream(tensor.option("shape").counts(1)).boxed().toList(),
        tensor.option("scale").number(1),
        log.isPresent() ? log.flag(false) : null,
        optional(category.option("hash_buckets")),
        optional(category.option("min_count")),
        bag.option("separator").text("|"),
        optional(bag.option("max_length").atMost(BagColumn.LONGEST)),
        Dates.Order.read((kind == Kind.DATE ? setting : none).option("order")));
  }

  /** Whether whole numbers under this name are codes rather than quantities. */
  public static boolean isNamedLikeId(String name) {
    return ID_NAME.matcher(name).matches();
  }

  ColumnSpec as(Kind other) {
    return new ColumnSpec(
        other, shape, scale, log, hashBuckets, minCount, separator, maxLength, order);
  }

  /** False where the job has said all that there is to know. */
  boolean needsValues() {
    return shape.isEmpty() && !(kind == Kind.CATEGORY && hashBuckets > 0);
  }

  private static int optional(Setting count) {
    return count.isPresent() ? count.count(1) : 0;
  }
}
