package dev.lockstep.jobs.internal.survey;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a job says about one column, over what would be inferred. A count of 0 means "not set".
 *
 * @param standardize of a tensor; null to decide from its shape
 * @param log null to decide from the values
 * @param target the category whose values a sequence holds; null for any other kind
 */
public record ColumnSpec(
    ColumnType kind,
    List<Long> shape,
    double scale,
    @Nullable Boolean standardize,
    @Nullable Boolean log,
    int hashBuckets,
    int minCount,
    String separator,
    int maxLength,
    @Nullable String target,
    int embedding,
    Dates.Order order,
    EncoderSpec encoder,
    ImageSpec image)
    implements Serializable {
  private static final Pattern ID_NAME =
      Pattern.compile("(?i:(.*[^a-z])?(id|key|zip|zipcode|postcode))|.*[a-z](Id|ID)");

  static final ColumnSpec INFERRED = read(Setting.root(Json.object(), path -> path));

  static ColumnSpec read(Setting setting) {
    ColumnType kind = setting.type().choice(ColumnType.class, ColumnType.AUTO);
    // A key of another kind is never asked for, and so is reported as unknown.
    Setting none = Setting.root(Json.object(), path -> path);
    Setting tensor = kind == ColumnType.TENSOR ? setting : none;
    Setting bag = kind == ColumnType.MULTI_CATEGORY ? setting : none;
    Setting category = kind == ColumnType.CATEGORY ? setting : bag;
    Setting list = kind == ColumnType.SEQUENCE ? setting : bag;
    Setting text = kind == ColumnType.TEXT ? setting : none;
    Setting log = (kind == ColumnType.NUMERIC ? setting : none).option("log");
    Setting standardize = tensor.option("standardize");
    return new ColumnSpec(
        kind,
        Arrays.stream(tensor.option("shape").counts(1)).boxed().toList(),
        tensor.option("scale").number(1),
        kind == ColumnType.AUTO ? null : standardize.isPresent() && standardize.flag(false),
        log.isPresent() ? log.flag(false) : null,
        optional(category.option("hash_buckets")),
        optional((kind == ColumnType.TEXT ? text : category).option("min_count")),
        list.option("separator").text("|"),
        optional(
            (kind == ColumnType.TEXT ? text : list).option("max_length").atMost(BagColumn.LONGEST)),
        kind == ColumnType.SEQUENCE ? targetOf(setting) : null,
        optional(text.option("embedding_dim")),
        Dates.Order.read((kind == ColumnType.DATE ? setting : none).option("order")),
        EncoderSpec.read(setting, kind),
        ImageSpec.read(setting, kind));
  }

  private static String targetOf(Setting sequence) {
    if (!sequence.option("of").isPresent()) {
      throw sequence.error(
          "needs the column whose values it holds, as in {type: sequence, of: product}");
    }
    return sequence.option("of").text();
  }

  /** What a job would say to have a column read as this one is. */
  public static ObjectNode settingOf(Column column) {
    ObjectNode setting = column.toJson().without("name");
    setting.retain("type", "shape", "hash_buckets", "order", "separator", "of", "encoder", "size");
    if (setting.path("order").asText().equals("unknown")) {
      setting.remove("order");
    }
    if (column instanceof TensorColumn tensor && tensor.standard() != null) {
      setting.put("standardize", true);
    } else if (column instanceof SequenceColumn) {
      // It decides which items are counted.
      setting.put("max_length", column.width());
    }
    return setting;
  }

  /** How to survey a column that is fitted already. Empty if this spec says otherwise. */
  Optional<ColumnSpec> keeping(Column fitted) {
    ObjectNode setting = settingOf(fitted);
    if (minCount > 0) {
      setting.put("min_count", minCount);
    }
    if (order != Dates.Order.UNKNOWN) {
      setting.putIfAbsent("order", Json.MAPPER.valueToTree(Setting.spell(order)));
    }
    ColumnSpec kept = read(Setting.root(setting, path -> path));
    JsonNode saved = fitted.toJson();
    boolean agrees =
        kind == ColumnType.AUTO
            || (kind == kept.kind
                && Objects.equals(target, kept.target)
                && encoder.agreesWith(saved)
                && image.agreesWith(fitted)
                && (hashBuckets == 0 || hashBuckets == kept.hashBuckets)
                && (shape.isEmpty() || shape.equals(kept.shape))
                && (!Boolean.TRUE.equals(standardize) || Boolean.TRUE.equals(kept.standardize))
                && (order == Dates.Order.UNKNOWN || order == kept.order)
                && (separator.equals(INFERRED.separator) || separator.equals(kept.separator))
                && (scale == INFERRED.scale || scale == saved.path("scale").asDouble())
                && (log == null || log == saved.path("log").asBoolean())
                && (embedding == 0 || embedding == saved.path("embedding_dim").asInt())
                && (maxLength == 0 || maxLength == saved.path("max_length").asInt()));
    return agrees ? Optional.of(kept) : Optional.empty();
  }

  /** Whether whole numbers under this name are codes rather than quantities. */
  public static boolean isNamedLikeId(String name) {
    return ID_NAME.matcher(name).matches();
  }

  /**
   * This spec, with the kind that a name such as RecBole's {@code user_id:token} states, if any.
   */
  ColumnSpec asNamed(String name) {
    if (name.endsWith(":token_seq")) {
      return as(ColumnType.MULTI_CATEGORY, " ");
    }
    return name.endsWith(":token") ? as(ColumnType.CATEGORY) : this;
  }

  ColumnSpec as(ColumnType other) {
    return as(other, separator);
  }

  private ColumnSpec as(ColumnType other, String between) {
    return new ColumnSpec(
        other,
        shape,
        scale,
        standardize,
        log,
        hashBuckets,
        minCount,
        between,
        maxLength,
        target,
        embedding,
        order,
        encoder,
        image);
  }

  /** False where the job has said all that there is to know. */
  boolean needsValues() {
    return (shape.isEmpty() || Boolean.TRUE.equals(standardize))
        && encoder.path() == null
        && image.size() == 0
        && !(kind == ColumnType.CATEGORY && hashBuckets > 0);
  }

  private static int optional(Setting count) {
    return count.isPresent() ? count.count(1) : 0;
  }
}
