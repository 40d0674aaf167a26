package dev.lockstep.files.internal;

import static dev.lockstep.files.internal.TextTable.read;
import static dev.lockstep.files.internal.TextTable.saved;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Notation;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DecimalMarksTest {
  private static final double A_LITTLE_OVER_ONE = Cells.rounded(1.234);

  /** More than a sample, and more than a block. */
  private static final String MANY_ROWS = "7;0\n".repeat(90_000);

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
    assertThatThrownBy(() -> read("x,y\n1.234,0\n\"1.234,5\",0\n", "x"))
        .hasMessageContaining("data.decimal");
  }

  @Test
  void aColumnThatContradictsItsMarkIsRefusedWhereTheMarkDecidedAValue() {
    for (String ends : List.of("2,5;0\n%s2.5;0\n", "2.5;0\n%s2,5;0\n")) {
      assertThatThrownBy(() -> read("x;y\n1.234;0\n" + ends.formatted(MANY_ROWS), "x"))
          .hasMessageContainingAll(":2, column \"x\": \"1.234\"", "data.decimal");
    }
    assertThatThrownBy(() -> read("x\n2.5\n1.234\n", saved(Map.of("x", ",")), "x"))
        .hasMessageContainingAll(":3, column \"x\": \"1.234\"", "training", "data.decimal");
    assertThat(read("x;y\n2.5;0\n2,5;0\n", saved(Map.of("x", ",")), "x").numbers())
        .containsExactly(2.5, 2.5);
  }

  @Test
  void aSavedMarkIsRefusedIfTheOtherColumnsHaveChangedTheirs() {
    String text = "x,z\n1.234,2.5\n";
    assertThatThrownBy(() -> read(text, saved(Map.of("x", ",", "z", ",")), "x", "z"))
        .hasMessageContainingAll(":2, column \"x\"", "other columns", "data.decimal");
    assertThat(read(text, saved(Map.of("x", ",", "z", ".")), "x", "z").numbers())
        .containsExactly(1234.0);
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
  void listsOfIdsThatLookLikeNumbersAreLeftAlone() {
    assertThat(read("x;y\n1,234;0\n1,2;0\n1,234,567;0\n1,23,4;0\n", "x").rows())
        .containsExactly("1,234", "1,2", "1,234,567", "1,23,4");
  }

  @Test
  void anOlderCheckpointsTableIsStillJudgedByItsFirstRows() {
    String text = ("x;y\n1.234;0\n" + MANY_ROWS + "2,5;0\n").replace(';', '\t');
    assertThat(read(text, TextTable.FORMAT_1, "x").numbers()).startsWith(A_LITTLE_OVER_ONE);
    assertThat(read("x;y\n1.234;2,5\n", TextTable.FORMAT_1, "x").numbers()).containsExactly(1234.0);
  }
}
