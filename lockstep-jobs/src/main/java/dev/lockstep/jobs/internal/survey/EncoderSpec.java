package dev.lockstep.jobs.internal.survey;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.TokenColumn;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a job says of the network that a column brings.
 *
 * @param path of a pretrained one, as the job has it
 * @param pooling null to leave it to that
 */
public record EncoderSpec(
    @Nullable String path, boolean frozen, TokenColumn.@Nullable Pooling pooling)
    implements Serializable {
  static final EncoderSpec NONE = new EncoderSpec(null, false, null);

  static EncoderSpec read(Setting column, ColumnType kind) {
    if (kind != ColumnType.TEXT && kind != ColumnType.IMAGE) {
      return NONE;
    }
    Setting path = column.option("encoder");
    Setting freeze = column.option("freeze");
    EncoderSpec spec =
        new EncoderSpec(
            path.isPresent() ? path.text() : null, freeze.isPresent() && freeze.flag(false), null);
    return kind == ColumnType.TEXT ? spec.ofText(column) : spec;
  }

  private EncoderSpec ofText(Setting column) {
    Setting pooling = column.option("pooling");
    for (String key : path != null ? List.of("min_count", "embedding_dim") : List.of("pooling")) {
      if (column.option(key).isPresent()) {
        throw column
            .option(key)
            .error("is for a text " + (path != null ? "with no" : "with an") + " encoder");
      }
    }
    return new EncoderSpec(
        path,
        frozen,
        pooling.isPresent()
            ? pooling.choice(TokenColumn.Pooling.class, TokenColumn.Pooling.MEAN)
            : null);
  }

  /** The last part of a path, which a saved column keeps. */
  public static String nameOf(String path) {
    return path.replaceAll("[/\\\\]+$", "").replaceAll(".*[/\\\\]", "");
  }

  /** Whether it says nothing against a column's JSON. */
  boolean agreesWith(JsonNode saved) {
    return (path == null || nameOf(path).equals(saved.path("encoder").asText()))
        && (pooling == null || Setting.spell(pooling).equals(saved.path("pooling").asText()));
  }
}
