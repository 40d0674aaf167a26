package dev.lockstep.jobs.internal.split;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.RowLocations;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Which rows each kind of split sets apart. */
class SplitTest {
  private static final SplitSection TENTH = new SplitSection(null, null, 0.1, 0);
  private static final SplitSection BY_TIME = new SplitSection("c", null, 0.1, 0);
  private static final SplitSection BY_GROUP = new SplitSection(null, "c", 0.2, 0);

  private static List<Object> cells(int rows, IntFunction<Object> cell) {
    return IntStream.range(0, rows).mapToObj(cell).collect(Collectors.toCollection(ArrayList::new));
  }

  /** The values c0, c1 and so on, each in so many rows, shuffled. */
  private static List<Object> values(long seed, int... sizes) {
    List<Object> cells = new ArrayList<>();
    for (int i = 0; i < sizes.length; i++) {
      cells.addAll(Collections.nCopies(sizes[i], "c" + i));
    }
    Collections.shuffle(cells, new Random(seed));
    return cells;
  }

  private static Chunk chunk(List<Object> cells) {
    ChunkBuilder chunk = new ChunkBuilder(1, cells.size());
    cells.forEach(cell -> chunk.add((values, column) -> values.add(cell)));
    return chunk.build(new RowLocations("row ", 1, null));
  }

  private static SplitSurvey survey(SplitSection section, long seed) {
    return section
        .survey(List.of("c"), Map.of(), Dates.Order.UNKNOWN, seed, FittingRules.CURRENT)
        .orElseThrow();
  }

  private static int[] parts(SplitSection section, List<Object> cells, long seed) {
    SplitSurvey survey = survey(section, seed);
    survey.add(chunk(cells));
    return new SplitPass(survey.split("t"), List.of("c")).plan(List.of(chunk(cells))).get();
  }

  private static List<Object> inPart(int part, int[] parts, List<Object> cells) {
    return IntStream.range(0, parts.length)
        .filter(row -> parts[row] == part)
        .mapToObj(cells::get)
        .toList();
  }

  private static List<Object> held(SplitSection section, List<Object> cells, long seed) {
    return inPart(Split.HELD_OUT, parts(section, cells, seed), cells);
  }

  @Test
  void eachClassGivesItsShareAndAtLeastOneRowButNeverItsLast() {
    for (int seed = 0; seed < 20; seed++) {
      List<Object> held = held(TENTH, values(seed, 800, 190, 7, 2, 1), seed);
      assertThat(IntStream.range(0, 5).map(i -> Collections.frequency(held, "c" + i)))
          .containsExactly(80, 19, 1, 1, 0);
    }
  }

  @Test
  void manySmallClassesAtMostDoubleTheHoldOut() {
    int[] pairs = IntStream.generate(() -> 2).limit(500).toArray();
    assertThat(held(TENTH, values(0, pairs), 0)).hasSize(200).doesNotHaveDuplicates();
  }

  @Test
  void aQuantityIsHeldOutAtRandom() {
    List<Object> cells = cells(300, row -> row < 150 ? 0.0 : row * 1.5);
    HoldOut plain = new HoldOut(0.1, 3);
    assertThat(parts(TENTH, cells, 3))
        .containsExactly(IntStream.range(0, 300).map(row -> plain.next() ? 1 : 0).toArray());
  }

  @Test
  void formatOneCountsNoClasses() {
    assertThat(TENTH.survey(List.of("c"), Map.of(), Dates.Order.UNKNOWN, 0, FittingRules.FORMAT_1))
        .isEmpty();
  }

  @Test
  void theLatestWholeDaysAreHeldOutHoweverTheyAreWritten() {
    LocalDate first = LocalDate.of(2023, 11, 20);
    IntFunction<LocalDate> day = row -> first.plusDays(row * 37 % 52);
    int[] latest =
        IntStream.range(0, 520)
            .map(row -> day.apply(row).isAfter(first.plusDays(46)) ? 1 : 0)
            .toArray();
    List<IntFunction<Object>> spellings =
        List.of(
            day::apply,
            row -> day.apply(row).toString(),
            row -> DateTimeFormatter.ofPattern("dd/MM/yyyy", Locale.ROOT).format(day.apply(row)),
            row -> DateTimeFormatter.ofPattern("M/d/yyyy", Locale.ROOT).format(day.apply(row)),
            row -> day.apply(row).toEpochDay() - 19_700.5);
    spellings.forEach(
        spelt -> assertThat(parts(BY_TIME, cells(520, spelt), 0)).containsExactly(latest));
  }

  @Test
  void moreTimesThanAreCountedStillGiveTheLatestTenth() {
    List<Object> cells = cells(150_000, row -> 1_700_000_000L + row * 7919L % 150_000);
    cells.set(0, 253_402_300_799L);
    List<Object> held = held(BY_TIME, cells, 0);
    long start = held.stream().mapToLong(time -> (Long) time).min().orElseThrow();
    assertThat(held.size())
        .isCloseTo(15_000, within(8))
        .isEqualTo(cells.stream().filter(time -> (Long) time >= start).count());
  }

  @Test
  void fewAndUnevenGroupsComeAsCloseAsTheyCan() {
    for (int seed = 0; seed < 20; seed++) {
      assertThat(held(BY_GROUP, values(seed, 700, 205, 90, 5), seed).size()).isIn(205, 210);
      assertThat(held(BY_GROUP, values(seed, 990, 10), seed)).hasSize(10);
      assertThat(held(BY_GROUP, values(seed, 550, 450), seed)).hasSize(450);
    }
  }

  @Test
  void moreGroupsThanAreCountedStillStayWhole() {
    List<Object> cells = cells(160_000, row -> row % 80_000);
    int[] parts = parts(BY_GROUP, cells, 0);
    assertThat(Arrays.equals(parts, 0, 80_000, parts, 80_000, 160_000)).isTrue();
    assertThat(Arrays.stream(parts).sum()).isCloseTo(32_000, within(2));
  }

  @Test
  void foldsAreEvenInEachClassAndOverall() {
    List<Object> cells = values(0, 103, 52, 7, 3, 1);
    int[] parts = parts(new SplitSection(null, null, 0, 5), cells, 0);
    for (int fold = 0; fold < 5; fold++) {
      List<Object> rows = inPart(fold, parts, cells);
      assertThat(rows.size()).isBetween(33, 34);
      assertThat(Collections.frequency(rows, "c0")).isBetween(20, 21);
      assertThat(Collections.frequency(rows, "c2")).isBetween(1, 2);
    }
  }

  @Test
  void foldsOfGroupsHaveTheSizesOfScikitLearnsGroupKFold() {
    List<Object> cells = values(0, 50, 40, 30, 20, 12, 9, 4);
    int[] parts = parts(new SplitSection(null, "c", 0, 3), cells, 0);
    assertThat(IntStream.range(0, 3).map(fold -> inPart(fold, parts, cells).size()))
        .containsExactly(59, 52, 54);
  }

  @Test
  void partitionsGiveWhatOneTableDoes() {
    List<Object> classes = values(1, 300, 90, 7, 2, 1);
    List<Object> times = cells(400, row -> row * 31 % 170);
    Map.of(
            TENTH,
            classes,
            new SplitSection(null, null, 0, 4),
            classes,
            new SplitSection(null, null, 0, 3),
            cells(400, row -> row / 8.0),
            BY_TIME,
            times,
            BY_GROUP,
            times)
        .forEach(
            (section, cells) -> {
              int[] ends = {0, 1, 57, 57, 333, 400};
              SplitSurvey merged = survey(section, 5);
              for (int i = 1; i < ends.length; i++) {
                SplitSurvey own = survey(section, 5);
                own.add(chunk(cells.subList(ends[i - 1], ends[i])));
                merged.merge(own);
              }
              Split split = merged.split("t");
              IntStream found =
                  IntStream.range(1, ends.length)
                      .flatMap(
                          i ->
                              cells.subList(ends[i - 1], ends[i]).stream()
                                  .mapToLong(split::key)
                                  .mapToInt(split.parts(i - 1)));
              assertThat(found.toArray()).containsExactly(parts(section, cells, 5));
            });
  }
}
