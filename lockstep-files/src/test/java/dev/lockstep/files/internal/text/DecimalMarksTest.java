package dev.lockstep.files.internal.text;

import static dev.lockstep.files.internal.text.TextTable.read;
import static dev.lockstep.files.internal.text.TextTable.saved;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Notation;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DecimalMarksTest {
  private static final double A_LITTLE_OVER_ONE = Cells.rounded(1.234);

  /** More than a sample, and more than a block. */
  private static final String MANY_ROWS = "7;0\n".repeat(90_000);

  /** What the file itself has against how column x was read. */
  private static String contradiction(TextTable table) {
    ChunkReader.Doubt doubt = table.findings().doubts().get("x");
    return doubt != null && doubt.contradicted() ? doubt.message() : "";
  }

  @Test
  void aSavedMarkDecidesInAFileThatShowsNone() {
    TextTable training = read("x;y\n1.234;0\n2,5;1\n", "x", "y");
    assertThat(training.numbers()).containsExactly(1234.0, 2.5);
    Map<String, String> marks = training.findings().decimals();
    assertThat(marks).isEqualTo(Map.of("x", ",", "y", ","));
    for (String later : List.of("x\n1.234\n", "x,z\n1.234,1\n", "x\tz\n 1.234\t1\n")) {
      assertThat(read(later, saved(marks), "x").numbers()).as(later).containsExactly(1234.0);
    }
    assertThat(read("x;z\n1.234;0\n1,234;0\n", saved(Map.of("x", ".")), "x").numbers())
        .containsExactly(A_LITTLE_OVER_ONE, 1234.0);
  }

  @Test
  void theWholeFileShowsTheMarkInAnyOrder() {
    assertThat(read("x;y\n1.234;0\n" + MANY_ROWS + "2,5;0\n", "x").numbers()).startsWith(1234.0);
    assertThat(read("x;y\n2,5;0\n" + MANY_ROWS + "1.234;0\n", "x").numbers()).endsWith(1234.0);
    assertThat(read("x;y\n1,234;0\n" + MANY_ROWS + "2.5;0\n", "x").numbers()).startsWith(1234.0);
  }

  @Test
  void aColumnThatShowsNoMarkFollowsTheOtherColumnsOfNumbers() {
    TextTable table = read("x;y\n1.234;0\n" + MANY_ROWS + "7;2,5\n", "x");
    assertThat(table.numbers()).startsWith(1234.0);
    assertThat(table.findings().decimals()).isEqualTo(Map.of("x", ","));
    assertThat(read("x;z;tags\n1,234;2.5;1,2\n5;0;1,2,3\n", "x").numbers()).startsWith(1234.0);
  }

  @Test
  void aColumnOfListsMakesNoThousandsOfAnothersDecimals() {
    TextTable table = read("x\ttags\n1.234\t1,2\n5.678\t3,4,5\n", "x", "tags");
    assertThat(table.numbers()).startsWith(A_LITTLE_OVER_ONE);
    assertThat(table.findings().decimals()).containsEntry("x", ".");
  }

  @Test
  void whereNothingShowsAMarkOnlyAPointOutsideSemicolonsIsDecimal() {
    assertThat(read("x;y\n1.234;0\n1,234;0\n", "x").numbers()).containsOnly(Double.NaN);
    TextTable tabs = read("x\ty\n1.234\t0\n", "x", "y");
    assertThat(tabs.numbers()).containsExactly(A_LITTLE_OVER_ONE);
    assertThat(tabs.findings().decimals()).isEqualTo(Map.of("x", "."));
  }

  @Test
  void betweenCommasBothMarksMayBeDecimal() {
    String text = "x,y\n1.234,0\n\"1,234\",0\n\"2,5\",0\n";
    TextTable table = read(text, "x");
    assertThat(table.numbers()).containsExactly(A_LITTLE_OVER_ONE, A_LITTLE_OVER_ONE, 2.5);
    assertThat(table.findings().decimals()).isEqualTo(Map.of("x", ".,"));
    assertThat(read(text, saved(Map.of("x", ".,")), "x").numbers()).isEqualTo(table.numbers());
    assertThat(contradiction(read("x,y\n1.234,0\n\"1.234,5\",0\n", "x"))).contains("data.decimal");
  }

  @Test
  void aColumnContradictsItsMarkOnlyWhereThatDecidedAValue() {
    for (String ends : List.of("2,5;0\n%s2.5;0\n", "2.5;0\n%s2,5;0\n")) {
      assertThat(contradiction(read("x;y\n1.234;0\n" + ends.formatted(MANY_ROWS), "x")))
          .contains(":2, column \"x\": \"1.234\"", "data.decimal");
    }
    assertThat(contradiction(read("x\n2.5\n1.234\n", saved(Map.of("x", ",")), "x")))
        .contains(":3, column \"x\": \"1.234\"", "training", "data.decimal");
    TextTable plain = read("x;y\n2.5;0\n2,5;0\n", saved(Map.of("x", ",")), "x");
    assertThat(plain.numbers()).containsExactly(2.5, 2.5);
    assertThat(contradiction(plain)).isEmpty();
  }

  @Test
  void aSavedMarkIsContradictedIfTheOtherColumnsHaveChangedTheirs() {
    String text = "x,z\n1.234,2.5\n";
    assertThat(contradiction(read(text, saved(Map.of("x", ",", "z", ",")), "x", "z")))
        .contains(":2, column \"x\"", "other columns", "data.decimal");
    assertThat(contradiction(read(text, saved(Map.of("x", ",", "z", ".")), "x", "z"))).isEmpty();
  }

  @Test
  void aGivenMarkOverridesTheSavedOneAndTheFile() {
    assertThat(
            read(
                    "x;y\n1.234;0\n2,5;0\n",
                    TextTable.options(List.of(), null, '.', null, 0)
                        .with(new Notation(Map.of("x", ","), false), FittingRules.CURRENT),
                    "x")
                .numbers())
        .containsExactly(A_LITTLE_OVER_ONE, 2.5);
  }

  @Test
  void anOlderCheckpointsTableIsStillJudgedByItsFirstRows() {
    String text = ("x;y\n1.234;0\n" + MANY_ROWS + "2,5;0\n").replace(';', '\t');
    assertThat(read(text, TextTable.FORMAT_1, "x").numbers()).startsWith(A_LITTLE_OVER_ONE);
    assertThat(read("x;y\n1.234;2,5\n", TextTable.FORMAT_1, "x").numbers()).containsExactly(1234.0);
  }
}
