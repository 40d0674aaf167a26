package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.cells.Notation;
import java.nio.charset.Charset;
import java.util.Optional;

/**
 * The rules by which a table is read and its encoders are fitted, by the format that brought them
 * in. A run keeps those that it began with, so this is the one place where an older rule lives on.
 *
 * <p>A checkpoint of format 1 holds no encoders, and they are fitted again. That needs the rows of
 * {@code HoldOut}, the ids of {@code ValueCounts} and the scaling of {@code NumberSurvey}, which
 * both formats share so far. Whoever changes one of them keeps its present form here.
 */
public enum FittingRules {
  FORMAT_1,
  FORMAT_2;

  /** For a run that begins now. */
  public static final FittingRules CURRENT = FORMAT_2;

  /** Whether flat lists are standardised, and a column that gives a class away is left out. */
  public boolean refinesColumns() {
    return this != FORMAT_1;
  }

  /** Whether a category keeps note of its most frequent values. */
  public boolean notesFrequentValues() {
    return this != FORMAT_1;
  }

  /** Whether a validation fraction is taken from each class. */
  public boolean stratifies() {
    return this != FORMAT_1;
  }

  /** Whether a column keeps later values within the range of its training rows. */
  public boolean boundsColumns() {
    return this != FORMAT_1;
  }

  /** Whether some of a job's defaults follow from the size of its table. */
  public boolean sizesDefaults() {
    return this != FORMAT_1;
  }

  /** Whether {@code model.init} brings its encoders, and not just its weights. */
  public boolean keepsInitialEncoders() {
    return this != FORMAT_1;
  }

  /** Whether a DataFrame's own word counts: its session's time zone, and its label's classes. */
  public boolean heedsSparkMetadata() {
    return this != FORMAT_1;
  }

  /**
   * Whether a table is just its first file's columns and all its files' rows: with no partition
   * columns, log of live files or fields of structs, and with a repeated header as a row.
   */
  public boolean readsFilesPlainly() {
    return this == FORMAT_1;
  }

  /**
   * Whether columns see just the training rows, one by one, and one with too many values to count
   * is all unique if none had come twice by then.
   */
  public boolean surveysInOrder() {
    return this == FORMAT_1;
  }

  /** Whether moments are exact sums, and not running ones. */
  public boolean sumsExactly() {
    return this != FORMAT_1;
  }

  /** Whether times of day, and kinds that a column's name states, are inferred. */
  public boolean infersNewerKinds() {
    return this != FORMAT_1;
  }

  /** Whether a column inferred from text such as {@code 5|7} counts a lone {@code 5} as a value. */
  public boolean countsLoneNumbersInBags() {
    return this != FORMAT_1;
  }

  /** Whether {@code inf} is text like any other where a column's kind is inferred. */
  public boolean takesInfinitiesForText() {
    return this == FORMAT_1;
  }

  /** Whether lists are held against the shape of the first one, and not of most. */
  public boolean takesFirstShape() {
    return this == FORMAT_1;
  }

  /**
   * An inferred category is hashed if it starts with more than about so many distinct numbers, none
   * of which looks like an id.
   */
  public int mostLeadingNumbers() {
    return this == FORMAT_1 ? 2000 : Integer.MAX_VALUE;
  }

  /** How values are read before training has settled anything. */
  public Notation notation() {
    return this == FORMAT_1 ? Notation.FORMAT_1 : Notation.UNSETTLED;
  }

  /** What text that is not UTF-8 is read as, where the job names no encoding. */
  Optional<Charset> otherEncoding() {
    return this == FORMAT_1 ? Optional.of(Charset.forName("windows-1252")) : Optional.empty();
  }
}
