package dev.lockstep.jobs.internal.tuning;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shows trials: a line as each starts and ends, a table for the terminal, and a CSV file. */
record TrialTable(Search search, List<String> keys) {
  private record Field(String name, Class<?> type, Function<Trial, @Nullable Object> cell) {}

  String started(Trial.Proposal proposal) {
    String values =
        proposal.values().entrySet().stream()
            .map(Object::toString)
            .collect(Collectors.joining(", "));
    return "trial "
        + proposal.number()
        + " starts: "
        + (proposal.number() == 1 ? "the job as it stands" : values);
  }

  Notice ended(Trial trial) {
    String name = "trial " + trial.number();
    String epochs = " after " + Spelling.count(trial.epochs(), "epoch") + ": " + score(trial);
    return switch (trial.state()) {
      case FAILED -> Notice.warning(name + " failed: " + trial.reason());
      case PRUNED -> Notice.info(name + " was pruned" + epochs);
      case COMPLETE ->
          Notice.info(
              name + " ended" + epochs + (search.isLeading(trial) ? ", the best so far" : ""));
    };
  }

  /** Compares the best trial with the first. */
  String outcome(Trial best) {
    if (best.number() == 1) {
      return "no trial beat the job as it stands: " + score(best);
    }
    String against =
        search.ranked().stream()
            .filter(trial -> trial.number() == 1 && trial.state() == Trial.State.COMPLETE)
            .map(
                first ->
                    ", against "
                        + shown(search.metric.in(first.metrics()))
                        + " for the job as it stands")
            .collect(Collectors.joining());
    return "trial " + best.number() + " is the best: " + score(best) + against;
  }

  /** The best first, with just the metric of the search. */
  List<String> lines() {
    List<Field> fields = fields(List.of(search.metric.name()));
    List<String> lines = new ArrayList<>(Collections.nCopies(search.ranked().size() + 1, ""));
    for (Field field : fields) {
      Stream<String> values = search.ranked().stream().map(field.cell()).map(TrialTable::shown);
      List<String> cells = Stream.concat(Stream.of(field.name()), values).toList();
      int width = cells.stream().mapToInt(String::length).max().orElseThrow() + 2;
      for (int row = 0; row < cells.size(); row++) {
        lines.set(
            row, lines.get(row) + cells.get(row) + " ".repeat(width - cells.get(row).length()));
      }
    }
    return lines.stream().map(String::stripTrailing).toList();
  }

  /** In the order of the trials, with all metrics. */
  void write(Path file) {
    List<Trial> trials =
        search.ranked().stream().sorted(Comparator.comparingInt(Trial::number)).toList();
    Stream<String> reported = trials.stream().flatMap(trial -> trial.metrics().keySet().stream());
    Map<String, Class<?>> types = new LinkedHashMap<>();
    List<Values> columns = new ArrayList<>();
    for (Field field :
        fields(Stream.concat(Stream.of(search.metric.name()), reported).distinct().toList())) {
      ValuesBuilder cells = new ValuesBuilder(trials.size());
      trials.forEach(trial -> cells.add(field.cell().apply(trial)));
      types.put(field.name(), field.type());
      columns.add(cells.build());
    }
    String name = String.valueOf(file.getFileName());
    TableFormat format = TableFormat.first(each -> each.writes(name));
    Disk.publish(
        file,
        draft -> {
          try (TableFormat.Sink sink = format.create(draft, name, types, false)) {
            sink.prepare(new Chunk(trials.size(), columns, RowLocations.named(""))).run();
            sink.finish();
          } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
          }
        });
  }

  private List<Field> fields(List<String> metrics) {
    List<Field> fields = new ArrayList<>();
    fields.add(new Field("trial", Long.class, Trial::number));
    fields.add(new Field("state", String.class, trial -> Setting.spell(trial.state())));
    metrics.forEach(
        name -> fields.add(new Field(name, Double.class, trial -> trial.metrics().get(name))));
    keys.forEach(
        key ->
            fields.add(new Field(key, String.class, trial -> trial.proposal().values().get(key))));
    fields.add(new Field("epochs", Long.class, Trial::epochs));
    fields.add(
        new Field("seconds", Double.class, trial -> Math.round(10 * trial.seconds()) / 10.0));
    fields.add(
        new Field(
            "reason", String.class, trial -> trial.failure() == null ? null : trial.reason()));
    return fields;
  }

  private String score(Trial trial) {
    return search.metric.name() + " " + shown(search.metric.in(trial.metrics()));
  }

  private static String shown(@Nullable Object cell) {
    if (cell instanceof Double number && Double.isFinite(number)) {
      return BigDecimal.valueOf(number).round(new MathContext(5)).toPlainString();
    }
    return cell == null ? "" : cell.toString();
  }
}
