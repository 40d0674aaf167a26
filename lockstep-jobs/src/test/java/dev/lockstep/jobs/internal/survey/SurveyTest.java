package dev.lockstep.jobs.internal.survey;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.DateColumn;
import dev.lockstep.model.internal.columns.Scale;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.commons.lang3.SerializationUtils;
import org.junit.jupiter.api.Test;

class SurveyTest {
  private static final DataSection DATA =
      new DataSection(
          Setting.root(Json.parse("{\"train\": \"t\", \"label\": \"y\"}"), path -> path), false);

  /** Rows of cells, whose last column is the label "y". Every seventh is held out. */
  private record Rows(List<String> names, List<List<Object>> cells) {
    static Rows of(int count, Map<String, IntFunction<Object>> columns) {
      return new Rows(
          List.copyOf(columns.keySet()),
          IntStream.range(0, count)
              .mapToObj(
                  row ->
                      Stream.concat(
                              columns.values().stream().map(column -> column.apply(row)),
                              Stream.of(row % 2))
                          .toList())
              .toList());
    }

    Survey survey(FittingRules rules) {
      return new Survey(DATA, names, name -> ColumnType.AUTO, false, rules);
    }

    void feed(Survey survey, int from, int to) {
      int[] places =
          survey.columns().stream()
              .mapToInt(name -> name.equals("y") ? names.size() : names.indexOf(name))
              .toArray();
      ChunkBuilder chunk = new ChunkBuilder(places.length, to - from);
      int[] parts = new int[to - from];
      for (int row = from; row < to; row++) {
        List<Object> own = cells.get(row);
        chunk.add((values, column) -> values.add(own.get(places[column])));
        parts[row - from] = row % 7 == 3 ? Split.HELD_OUT : Split.TRAINING;
      }
      survey.add(chunk.build(new RowLocations("row ", from, null)), from, parts);
    }

    Profile profile(FittingRules rules) {
      Survey survey = survey(rules);
      feed(survey, 0, cells.size());
      if (survey.startsRecount()) {
        feed(survey, 0, cells.size());
      }
      return survey.profile("the rows");
    }
  }

  private static Rows ofEveryKind(Random random, int count) {
    Map<String, IntFunction<Object>> columns = new LinkedHashMap<>();
    columns.put("normal", row -> row % 11 == 0 ? null : random.nextGaussian());
    columns.put("heavy", row -> Math.exp(3 * random.nextGaussian()));
    columns.put("seconds", row -> 1.7e9 + random.nextDouble());
    columns.put("written", row -> "1.5e-" + random.nextInt(9));
    columns.put("word", row -> "w" + random.nextInt(40));
    columns.put("user_id", row -> random.nextInt(300));
    columns.put(
        "zip", row -> row == count - 1 ? "01234" : (Object) (10_000 + random.nextInt(5000)));
    columns.put(
        "day",
        row -> (row == 3 ? 13 : 1 + random.nextInt(12)) + "/0" + (1 + random.nextInt(9)) + "/2021");
    columns.put(
        "tags",
        row ->
            row < count / 2 ? "" + random.nextInt(9) : random.nextInt(9) + "|" + random.nextInt(9));
    columns.put(
        "vector",
        row -> NumberList.dense(new double[] {random.nextGaussian(), row % 5 == 0 ? 2 : 0}));
    columns.put(
        "ids",
        row -> NumberList.dense(random.ints(random.nextInt(4), 0, 9).asDoubleStream().toArray()));
    return Rows.of(count, columns);
  }

  @Property(seed = "1", tries = 5)
  void chunksOfAnySizeOnAnyThreadsAndInMergedSurveysGiveTheSameBits(@ForAll long seed) {
    Random random = new Random(seed);
    Rows rows = ofEveryKind(random, 3000);
    int size = 1 + random.nextInt(700);
    List<Integer> starts =
        new ArrayList<>(
            IntStream.iterate(0, row -> row < 3000, row -> row + size).boxed().toList());
    Collections.shuffle(starts, random);
    Survey one = rows.survey(FittingRules.CURRENT);
    Survey other = rows.survey(FittingRules.CURRENT);
    starts.parallelStream()
        .forEach(
            row -> rows.feed(row / size % 3 == 0 ? one : other, row, Math.min(3000, row + size)));
    one.merge(SerializationUtils.roundtrip(other));
    assertThat(one.startsRecount()).isTrue();
    assertThat(one.columns()).containsExactly("heavy", "user_id", "zip", "tags", "ids", "y");
    starts.parallelStream().forEach(row -> rows.feed(one, row, Math.min(3000, row + size)));

    assertThat(Json.MAPPER.<JsonNode>valueToTree(one.profile("the rows")))
        .isEqualTo(Json.MAPPER.valueToTree(rows.profile(FittingRules.CURRENT)));
  }

  @Property(seed = "1", tries = 8)
  void rowsInAnyOrderGiveTheSameKinds(@ForAll long seed) {
    Random random = new Random(seed);
    Rows rows = ofEveryKind(random, 2500);
    List<List<Object>> shuffled = new ArrayList<>(rows.cells());
    Collections.shuffle(shuffled, random);

    for (Rows each : List.of(rows, new Rows(rows.names(), shuffled))) {
      List<Column> columns = each.profile(FittingRules.CURRENT).features().columns();
      assertThat(columns.stream().map(column -> column.toJson().path("type").asText()))
          .containsExactly(
              "numeric",
              "numeric",
              "numeric",
              "numeric",
              "category",
              "category",
              "category",
              "date",
              "multi_category",
              "tensor",
              "multi_category");
      assertThat(((DateColumn) columns.get(7)).order()).isEqualTo(Dates.Order.DAY_FIRST);
    }
  }

  @Test
  void quantilesAreNearTheTruthWhereTheyAreSampled() {
    Rows rows = Rows.of(100_000, Map.of("x", row -> (row >> 1) + 0.5));
    NumberStatistics found = rows.profile(FittingRules.CURRENT).statistics().get("x");

    assertThat(found.least()).isEqualTo(0.5);
    assertThat(found.greatest()).isEqualTo(49_999.5);
    assertThat(found.median()).isCloseTo(25_000, within(750.0));
    assertThat(found.bins().count()).isBetween(31, 32);
    assertThat(found.bins().belowMedian()).isBetween(15, 16);
  }

  @Test
  void aSampleOfRowsIsTheSameHoweverTheyWereDivided() {
    RowSample whole = new RowSample(100);
    RowSample few = new RowSample(100);
    RowSample many = new RowSample(100);
    for (int row = 0; row < 5000; row++) {
      whole.add(row, RowSample.levelOf(row));
      (row < 60 ? few : many).add(row, RowSample.levelOf(row));
    }
    few.merge(many);

    assertThat(few.sorted()).isEqualTo(whole.sorted());
  }

  @Test
  void aColumnWhoseValuesRepeatOnlyAfterTheCountIsFullIsNotUniqueButWasInFormatOne() {
    for (int distinct : new int[] {5000, 10_000}) {
      ValueCounts tally = new ValueCounts(100);
      for (int row = 0; row < 10_000; row++) {
        tally.add("u" + row % distinct, new SurveyedRows.Occurrence(null, row, 1, 1));
      }
      assertThat(tally.isAllUnique(FittingRules.CURRENT)).isEqualTo(distinct == 10_000);
      assertThat(tally.isAllUnique(FittingRules.FORMAT_1)).isTrue();
    }
  }

  @Test
  void formatOneKeepsItsKindsAndItsBags() {
    Map<String, IntFunction<Object>> columns = new LinkedHashMap<>();
    columns.put("tags", row -> row % 2 == 0 ? "5" : "6|7");
    columns.put("at", row -> "1" + row % 3 + ":30");
    columns.put("item:token", row -> row % 5);
    Rows rows = Rows.of(100, columns);

    assertThat(
            rows.profile(FittingRules.FORMAT_1).features().columns().stream().map(Column::summary))
        .satisfiesExactly(
            tags -> assertThat(tags).contains("2 values"),
            at -> assertThat(at).startsWith("category"),
            item -> assertThat(item).startsWith("numeric"));
    assertThat(
            rows.profile(FittingRules.CURRENT).features().columns().stream().map(Column::summary))
        .satisfiesExactly(
            tags -> assertThat(tags).contains("3 values"),
            at -> assertThat(at).startsWith("time"),
            item -> assertThat(item).startsWith("category"));
  }

  @Test
  void formatOneKeepsWhatItMadeOfLateCodesInfinitiesAndAnOddFirstList() {
    Map<String, IntFunction<Object>> columns = new LinkedHashMap<>();
    columns.put("late_zero", row -> row < 5000 ? "" + (20_000 + row / 2) : "0123" + row % 3);
    columns.put("early_zero", row -> row == 0 ? "01234" : "" + (20_000 + row / 2));
    columns.put("late_text", row -> row < 4000 ? "" + row : "A" + row % 40);
    columns.put("depth", row -> row % 4 == 0 ? "inf" : "" + row % 4);
    columns.put("ids", row -> row == 0 ? "[1, 2]" : "[" + row % 9 + "]");

    assertThat(
            Rows.of(6000, columns).profile(FittingRules.FORMAT_1).features().columns().stream()
                .map(column -> column.name() + ": " + column.summary()))
        .containsExactly(
            "late_zero: category, hashed into 262,144 buckets",
            "early_zero: category, 0 values",
            "depth: category, 4 values",
            "ids: multi_category, 9 values, up to 2 a row");
  }

  @Test
  void listsOfVaryingLengthAreBagsHoweverLongTheLongestIs() {
    Rows rows =
        Rows.of(100, Map.of("seen", row -> Collections.nCopies(row == 50 ? 80 : 1 + row % 3, 7)));

    assertThat(rows.profile(FittingRules.CURRENT).features().columns().get(0).summary())
        .isEqualTo("multi_category, 1 value, up to 64 a row");
  }

  @Property(seed = "1", tries = 40)
  void momentsAreThoseOfExactArithmetic(@ForAll long seed) {
    Random random = new Random(seed);
    double centre =
        random.nextBoolean() ? 0 : Math.scalb(random.nextGaussian(), random.nextInt(200) - 100);
    double spread =
        centre == 0 ? Math.scalb(1.0, random.nextInt(200) - 100) : Math.ulp(centre) * 1000;
    double[] values =
        random.doubles(200).map(each -> centre + spread * (Math.pow(each, 4) - 0.1)).toArray();
    Moments moments = new ExactMoments();
    moments.addAll(values, values.length);

    BigDecimal count = BigDecimal.valueOf(values.length);
    BigDecimal mean =
        Arrays.stream(values)
            .mapToObj(BigDecimal::new)
            .reduce(BigDecimal.ZERO, BigDecimal::add)
            .divide(count);
    IntToDoubleFunction central =
        power ->
            Arrays.stream(values)
                .mapToObj(value -> new BigDecimal(value).subtract(mean).pow(power))
                .reduce(BigDecimal.ZERO, BigDecimal::add)
                .divide(count)
                .doubleValue();
    assertThat(moments.scale())
        .isEqualTo(new Scale(mean.doubleValue(), Math.sqrt(central.applyAsDouble(2))));
    assertThat(moments.skewness())
        .isCloseTo(
            central.applyAsDouble(3) / Math.pow(central.applyAsDouble(2), 1.5), within(1e-12));
  }

  @Test
  void momentsStayExactOverMillionsOfTheLargestMantissa() {
    Moments moments = new ExactMoments();
    moments.add(Math.nextDown(2.0), 3_000_000);

    assertThat(moments.isConstant()).isTrue();
    assertThat(moments.scale().mean()).isEqualTo(Math.nextDown(2.0));
  }
}
