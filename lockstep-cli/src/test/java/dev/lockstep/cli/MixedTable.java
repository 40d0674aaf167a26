package dev.lockstep.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.commons.codec.digest.MurmurHash3;

/**
 * Rows with every kind of column, as JSON Lines and as a user would feed them to an exported model.
 * Later rows have values that are missing, unseen, spelt otherwise or out of range.
 */
final class MixedTable {
  static final String COLUMNS =
      """
      {count: {missing: [-1]}, plan: {missing: [none]}, shop: category, amount: {type: numeric, log: true}, stamp: numeric,
       url: {type: category, hash_buckets: 13}, tags: {type: multi_category, max_length: 2},
       words: {type: multi_category, hash_buckets: 7}, joined: date, launch: date, vector: {type: tensor, standardize: true, scale: 2}}
      """
          .replace("\n", "");

  private static final long START = 1_700_000_000;

  /** A list of values for each input. */
  final ObjectNode feeds = Json.object();

  private final StringBuilder lines = new StringBuilder();
  private final Random random;
  private final boolean later;
  private ObjectNode row;

  MixedTable(int rows, boolean later) {
    this.later = later;
    random = new Random(rows);
    for (int i = 0; i < rows; i++) {
      row = Json.object();
      addRow();
      lines.append(row).append('\n');
    }
  }

  Path write(Path file) {
    return Command.write(file, lines.toString());
  }

  private void addRow() {
    double size = random.nextGaussian() * (later ? 3 : 1);
    number("size", size);
    String plan =
        later
            ? pick("basic", " pro ", "cafe\u0301", "NA", "none", "new", "")
            : pick("basic", "pro", "café", "");
    category("plan", plan);
    number("count", random.nextInt(later ? 9 : 6) - 1);
    number("amount", random.nextBoolean() ? 99_999 : Math.exp(5 + 3 * random.nextGaussian()) - 2);
    date("joined", START + (long) (random.nextGaussian() * (later ? 3e9 : 3e7)));
    number("stamp", (double) (START + random.nextInt(5000)));
    number("probability_left", random.nextDouble());
    date("launch", START + random.nextInt(later ? 30_000_000 : 20_000));
    int second = random.nextInt(later ? 86_400 : 50_000);
    put(
        "opens",
        LocalTime.ofSecondOfDay(second).format(DateTimeFormatter.ISO_LOCAL_TIME),
        second,
        "NaN");
    category("shop", later ? pick("7", "8.0", "9", "10") : pick("7", "8", "9"));
    category("member", later ? pick("True", "FALSE", "true") : pick("true", "false"));
    String url = "/ü" + random.nextInt(30);
    put("url", url, bucket(url, 13), 0);
    bags();
    List<Double> vector = List.of(size, random.nextGaussian(), random.nextDouble());
    row.putPOJO("vector", vector);
    feeds.withArrayProperty("vector").addPOJO(vector);
    row.put("left", size + random.nextGaussian() > 0 ? "yes" : "no");
    row.put("grade", plan.length() % 3 * 10);
    row.put("price", 1e6 + 1000 * size);
  }

  private void bags() {
    List<String> tags = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      tags.add(later ? pick("", "", "a", " b", "c", "unseen") : pick("", "a", "b", "c"));
    }
    for (String name : List.of("tags", "words")) {
      row.putPOJO(name, tags);
    }
    feeds.withArrayProperty("tags").addPOJO(tags);
    feeds
        .withArrayProperty("words")
        .addPOJO(tags.stream().map(tag -> tag.isEmpty() ? -1 : bucket(tag.strip(), 7)).toList());
  }

  private void number(String name, double value) {
    if (later && random.nextInt(20) == 0) {
      put(name, "inf", "Infinity", "NaN");
    } else {
      put(name, value, value, "NaN");
    }
  }

  private void date(String name, long seconds) {
    String text =
        LocalDateTime.ofEpochSecond(seconds, 0, ZoneOffset.UTC)
            .format(DateTimeFormatter.ISO_LOCAL_DATE_TIME);
    put(name, text, seconds, "NaN");
  }

  private void category(String name, String value) {
    put(name, value, value, "");
  }

  private void put(String name, Object cell, Object fed, Object fedIfMissing) {
    boolean missing = random.nextInt(10) == 0;
    row.putPOJO(name, missing ? null : cell);
    feeds.withArrayProperty(name).addPOJO(missing ? fedIfMissing : fed);
  }

  private String pick(String... values) {
    return values[random.nextInt(values.length)];
  }

  private static int bucket(String text, int buckets) {
    return Integer.remainderUnsigned(
        MurmurHash3.hash32x86(text.getBytes(StandardCharsets.UTF_8)), buckets);
  }
}
