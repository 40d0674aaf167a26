package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NGrams;
import dev.lockstep.model.internal.columns.NGramColumn;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Counts the training rows that have each n-gram of a text column. */
final class NGramSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** Each is a row of a table, and the commonest are kept. */
  private static final int MOST_IDS = 1 << 17;

  /** Every row is padded to the width, so a few long texts lose runs of characters past these. */
  private static final int MOST_IN_ROW = 2048;

  private static final int MOST_TIMES_MEAN = 3;

  /** From so many texts on, an n-gram that only one has is left out. */
  private static final int MANY_TEXTS = 200;

  private final ColumnSpec spec;

  /** By bucket. Empty until there is a text, since every column has such a survey. */
  private transient int[] rows = {};

  private long texts;
  private long grams;
  private int most;

  NGramSurvey(ColumnSpec spec) {
    this.spec = spec;
  }

  void add(Object cell, SurveyedRows.Occurrence occurrence) {
    int[] buckets = new NGrams(Cells.text(cell), maxLength()).buckets();
    for (int bucket : buckets) {
      count(bucket, occurrence.training());
    }
    texts += occurrence.training();
    grams += (long) buckets.length * occurrence.training();
    most = Math.max(most, buckets.length);
  }

  void merge(NGramSurvey other) {
    for (int bucket = 0; bucket < other.rows.length; bucket++) {
      count(bucket, other.rows[bucket]);
    }
    texts += other.texts;
    grams += other.grams;
    most = Math.max(most, other.most);
  }

  NGramColumn fit(String name) {
    int least = spec.minCount() > 0 ? spec.minCount() : texts < MANY_TEXTS ? 1 : 2;
    int[] buckets =
        IntStream.range(0, rows.length)
            .filter(bucket -> rows[bucket] >= least)
            .boxed()
            .sorted(Comparator.comparingInt(bucket -> -rows[bucket]))
            .limit(MOST_IDS)
            .mapToInt(bucket -> bucket)
            .sorted()
            .toArray();
    long usual = Math.min(MOST_IN_ROW, MOST_TIMES_MEAN * grams / Math.max(1, texts));
    // The words and pairs of any text have room.
    int width = (int) Math.max(2L * maxLength(), Math.min(most, usual));
    int embedding = spec.embedding() > 0 ? spec.embedding() : NGramColumn.USUAL_EMBEDDING;
    return new NGramColumn(
        name,
        new NGramColumn.Sizes(maxLength(), width, embedding),
        buckets,
        Arrays.stream(buckets).mapToLong(bucket -> rows[bucket]).toArray(),
        texts);
  }

  private void count(int bucket, int more) {
    rows = rows.length == 0 ? new int[2 * NGrams.FIRST_OF_CHARACTERS] : rows;
    rows[bucket] = (int) Math.min(Integer.MAX_VALUE, (long) rows[bucket] + more);
  }

  private int maxLength() {
    return spec.maxLength() > 0 ? spec.maxLength() : NGramColumn.USUAL_MAX_LENGTH;
  }

  /** Most buckets are empty, and Spark sends a survey for each partition. */
  private void writeObject(ObjectOutputStream out) throws IOException {
    out.defaultWriteObject();
    int[] used = IntStream.range(0, rows.length).filter(bucket -> rows[bucket] > 0).toArray();
    out.writeObject(used);
    out.writeObject(Arrays.stream(used).map(bucket -> rows[bucket]).toArray());
  }

  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.defaultReadObject();
    rows = new int[0];
    int[] used = (int[]) in.readObject();
    int[] counts = (int[]) in.readObject();
    IntStream.range(0, used.length).forEach(i -> count(used[i], counts[i]));
  }
}
