package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NGrams;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A text, as the ids of those of its {@link NGrams} that training met, padded with -1. Immutable;
 * the arrays are not copied.
 */
public final class NGramColumn implements EmbeddedColumn {
  public static final int USUAL_MAX_LENGTH = 512;
  public static final int USUAL_EMBEDDING = 128;

  /** A word counts for more than a run of characters, of which it has many. */
  private static final double WORD_WEIGHT = 2;

  /**
   * How large the column is.
   *
   * @param maxLength the words of a text that are read
   * @param width the ids that a row has room for. Runs of characters are the first to go.
   * @param embedding the width of the vector that a model makes of them
   */
  public record Sizes(int maxLength, int width, int embedding) {}

  private final String name;
  private final Sizes sizes;
  private final int[] buckets;
  private final long[] rows;
  private final long texts;

  /**
   * @param buckets rising; an id is a place among them
   * @param rows how many of the training rows' {@code texts} have each
   */
  public NGramColumn(String name, Sizes sizes, int[] buckets, long[] rows, long texts) {
    Require.that(
        buckets.length == rows.length
            && IntStream.range(1, buckets.length).allMatch(i -> buckets[i - 1] < buckets[i]),
        "the buckets must rise, and each needs its count of rows");
    this.name = name;
    this.sizes = sizes;
    this.buckets = buckets;
    this.rows = rows;
    this.texts = texts;
  }

  static NGramColumn fromJson(String name, Setting json) {
    Sizes sizes =
        new Sizes(
            json.get("max_length").atMost(BagColumn.LONGEST).count(1),
            json.get("width").atMost(2 * BagColumn.LONGEST).count(1),
            json.get("embedding_dim").count(1));
    int[] buckets =
        Arrays.stream(json.get("buckets").counts(0)).mapToInt(Math::toIntExact).toArray();
    return new NGramColumn(
        name, sizes, buckets, json.get("rows").counts(1), json.get("texts").whole());
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Role role() {
    return Role.TEXT;
  }

  @Override
  public int width() {
    return sizes.width();
  }

  @Override
  public int embedding() {
    return sizes.embedding();
  }

  /** A table cannot be empty, so it is at least 1. */
  public int ids() {
    return Math.max(1, buckets.length);
  }

  /** For each id, its inverse document frequency. */
  public float[] weights() {
    float[] weights = new float[ids()];
    Arrays.fill(weights, 1);
    for (int id = 0; id < buckets.length; id++) {
      double rarity = 1 + Math.log((1.0 + texts) / (1.0 + rows[id]));
      weights[id] =
          (float) (buckets[id] < NGrams.FIRST_OF_CHARACTERS ? WORD_WEIGHT * rarity : rarity);
    }
    return weights;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(values, (cell, ids) -> encode(cell == null ? "" : Cells.text(cell), ids, out));
  }

  private void encode(String text, ByteBuffer ids, ColumnOutput issues) {
    NGrams grams = new NGrams(text, sizes.maxLength());
    int count = 0;
    for (int bucket : grams.buckets()) {
      int id = Arrays.binarySearch(buckets, bucket);
      if (id >= 0 && count < width()) {
        ids.putInt(id);
        count++;
      }
    }
    if (grams.isCut()) {
      issues.note(CellIssue.TOO_LONG);
    }
    for (; count < width(); count++) {
      ids.putInt(-1);
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    return "text, " + Spelling.count(buckets.length, "n-gram");
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = ColumnType.TEXT.json(name).put("max_length", sizes.maxLength());
    json.put("width", width()).put("embedding_dim", embedding()).put("texts", texts);
    Arrays.stream(buckets).forEach(json.putArray("buckets")::add);
    Arrays.stream(rows).forEach(json.putArray("rows")::add);
    return json;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NGramColumn that && toJson().equals(that.toJson());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(buckets);
  }
}
