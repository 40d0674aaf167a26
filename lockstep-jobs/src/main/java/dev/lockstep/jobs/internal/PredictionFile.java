package dev.lockstep.jobs.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.RowEncoder;
import dev.lockstep.model.internal.Task;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes one row for each input row, in order: the kept columns, and then the model's answers. */
public final class PredictionFile {
  private static final String PREDICTION = "prediction";
  private static final String PROBABILITY = "probability";

  /** What the command line asked for. */
  public record Request(Path out, List<String> keep, boolean allProbabilities, boolean raw) {}

  private final SavedRun run;
  private final Request request;
  private final Label label;
  private final boolean numbered;
  private final Map<String, Class<?>> columns = new LinkedHashMap<>();

  /** The output rows that wait for their batch, with the kept cells filled in. */
  private final Deque<@Nullable Object[]> waiting = new ArrayDeque<>();

  public PredictionFile(SavedRun run, Request request) {
    this.run = run;
    this.request = request;
    label = run.blueprint.label();
    numbered = label.classes().stream().allMatch(name -> name.matches("0|-?[1-9]\\d{0,17}"));
    request.keep().forEach(name -> declare(name, String.class));
    if (label.task() == Task.REGRESSION) {
      Require.that(
          !request.allProbabilities(),
          "--all-probabilities needs classes, and this model is a regression");
      declare(PREDICTION, Double.class);
    } else {
      declare(PREDICTION, numbered ? Long.class : String.class);
      declare(PROBABILITY, Double.class);
      label.classes().stream()
          .filter(each -> request.allProbabilities())
          .forEach(each -> declare(PROBABILITY + "_" + each, Double.class));
    }
  }

  /** The file appears whole or not at all. */
  public void write(Consumer<String> notes) {
    Path out = request.out();
    requireSafe(out);
    String name = String.valueOf(out.getFileName());
    Disk.publish(
        out,
        draft -> {
          // So that Ctrl-C leaves nothing behind either.
          draft.toFile().deleteOnExit();
          try (TableFormat.Sink sink =
              TableFormat.first(format -> format.writes(name))
                  .create(draft, name, columns, request.raw())) {
            fill(sink, notes);
            sink.finish();
          } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
          }
        });
  }

  private void declare(String name, Class<?> type) {
    Require.that(
        columns.keySet().stream().noneMatch(name::equals),
        "--keep: the output would have two columns named "
            + Spelling.quote(name)
            + "; leave that one out");
    columns.put(name, type);
  }

  private void requireSafe(Path out) {
    Require.that(!Files.isDirectory(out), out + " is a folder; --out takes a file");
    Require.that(!Files.exists(out) || Files.isRegularFile(out), out + " is not a regular file");
    for (Path input : run.source.table().files()) {
      try {
        Require.that(
            !Files.exists(out) || !Files.isSameFile(input, out),
            "--out is the input " + input + ", which would be lost");
      } catch (IOException e) {
        throw Disk.cannotRead(input, e);
      }
    }
    Disk.createFolder(requireNonNull(out.toAbsolutePath().getParent()));
  }

  private void fill(TableFormat.Sink sink, Consumer<String> notes) {
    List<String> features = run.blueprint.features().names();
    Consumer<@Nullable Object[]> clean = run.source.cleaning().of(features);
    RowEncoder encoder = run.encoder(null);
    SavedRun.Receiver answer =
        (output, labels) ->
            label.answers(output).forEach(values -> sink.add(answered(waiting.remove(), values)));
    run.source
        .table()
        .scan(
            Stream.concat(features.stream(), request.keep().stream()).toList(),
            notes,
            (cells, where) -> {
              @Nullable Object[] row = new Object[columns.size()];
              for (int i = 0; i < request.keep().size(); i++) {
                Object kept = cells[features.size() + i];
                row[i] =
                    kept == null
                        ? null
                        : kept instanceof BigDecimal exact
                            ? exact.toPlainString()
                            : kept.toString();
              }
              waiting.add(row);
              clean.accept(cells);
              run.add(encoder, cells, answer);
            });
    run.finish(encoder, answer, notes);
  }

  private @Nullable Object[] answered(@Nullable Object[] row, double[] values) {
    int at = request.keep().size();
    if (label.task() == Task.REGRESSION) {
      row[at] = values[0];
      return row;
    }
    int likeliest = Label.likeliest(values);
    String spelt = label.classes().get(likeliest);
    row[at] = numbered ? (Object) Long.valueOf(spelt) : spelt;
    row[at + 1] = values[label.task() == Task.BINARY ? 1 : likeliest];
    for (int i = 0; request.allProbabilities() && i < values.length; i++) {
      row[at + 2 + i] = values[i];
    }
    return row;
  }
}
