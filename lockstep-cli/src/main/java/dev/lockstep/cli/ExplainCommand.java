package dev.lockstep.cli;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.importance.Importances;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.prediction.TableImportance;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "explain", description = "Shows how much a trained model relies on each column.")
final class ExplainCommand extends Subcommand {
  private static final int SIGNIFICANT_DIGITS = 4;
  private static final int MOST_DECIMALS = 10;

  @Mixin ReadingFlags reading;

  @Parameters(index = "1", paramLabel = "DATA", description = "A file, folder or glob.")
  Path data;

  @Option(names = "--json", description = "Print one JSON object, with each column's importance.")
  boolean json;

  @Option(
      names = "--rows",
      paramLabel = "N",
      description = "Sample so many rows. By default up to 20,000, and fewer for a large model.")
  @Nullable Integer rows;

  @Override
  public void run() {
    OptionalInt asked = rows == null ? OptionalInt.empty() : OptionalInt.of(rows);
    asked.ifPresent(count -> Require.atLeast("--rows", count, 2));
    try (SavedRun run = reading.open(data, err(), ReadingBar.on(err()))) {
      Importances found = new TableImportance(run, asked).measure(this::show);
      if (json) {
        Map<String, Double> values = new LinkedHashMap<>();
        found.columns().forEach(entry -> values.put(entry.column(), entry.rise()));
        ObjectNode object = Json.object();
        Json.putNumbers(object, values);
        out().println(object);
      } else {
        printTable(found);
      }
    }
  }

  private void printTable(Importances found) {
    List<Importances.Entry> entries = found.columns();
    List<List<String>> columns = new ArrayList<>();
    columns.add(column("column", entries, entry -> Spelling.printable(entry.column())));
    String number = "%." + decimals(entries, Importances.Entry::rise) + "f";
    columns.add(column("importance", entries, entry -> format(number, entry.rise())));
    columns.add(column("std_error", entries, entry -> format(number, entry.error())));
    if (found.baseline() > 0) {
      columns.add(
          column(
              format("loss=%.4g", found.baseline()),
              entries,
              entry -> format("%+.1f%%", 100 * entry.rise() / found.baseline())));
    }
    found.metrics().forEach((name, value) -> addMetric(columns, entries, name, value));
    int[] widths =
        columns.stream()
            .mapToInt(cells -> cells.stream().mapToInt(String::length).max().orElseThrow())
            .toArray();
    for (int row = 0; row <= entries.size(); row++) {
      StringBuilder line =
          new StringBuilder(StringUtils.rightPad(columns.get(0).get(row), widths[0]));
      for (int i = 1; i < widths.length; i++) {
        line.append(StringUtils.leftPad(columns.get(i).get(row), widths[i] + 2));
      }
      out().println(line);
    }
  }

  /** One that is undefined, as AUC is on rows of one class, is left out. */
  private static void addMetric(
      List<List<String>> columns, List<Importances.Entry> entries, String name, double value) {
    if (Double.isFinite(value)) {
      ToDoubleFunction<Importances.Entry> change =
          entry -> requireNonNull(entry.changes().get(name));
      String number = "%+." + decimals(entries, change) + "f";
      String title = Spelling.printable(name) + format("=%." + decimals(value) + "f", value);
      columns.add(column(title, entries, entry -> format(number, change.applyAsDouble(entry))));
    }
  }

  private static List<String> column(
      String title, List<Importances.Entry> entries, Function<Importances.Entry, String> cell) {
    return Stream.concat(Stream.of(title), entries.stream().map(cell)).toList();
  }

  /** A column of the table has as many as its largest number needs. */
  private static int decimals(
      List<Importances.Entry> entries, ToDoubleFunction<Importances.Entry> number) {
    return decimals(entries.stream().mapToDouble(number).map(Math::abs).max().orElseThrow());
  }

  private static int decimals(double value) {
    double wholeDigits = value > 0 ? Math.floor(Math.log10(value)) + 1 : 0;
    return (int) Math.max(0, Math.min(MOST_DECIMALS, SIGNIFICANT_DIGITS - wholeDigits));
  }

  private static String format(String template, double value) {
    return String.format(Locale.ROOT, template, value);
  }
}
