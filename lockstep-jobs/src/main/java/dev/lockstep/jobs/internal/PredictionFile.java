package dev.lockstep.jobs.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.Inference;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.Task;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
  private final List<Label> labels;

  /** The labels whose classes are all whole numbers. */
  private final Set<Label> numbered = new HashSet<>();

  private final Map<String, Class<?>> columns = new LinkedHashMap<>();

  /** The output rows that wait for their batch, with the kept cells filled in. */
  private final Deque<@Nullable Object[]> waiting = new ArrayDeque<>();

  public PredictionFile(SavedRun run, Request request) {
    this.run = run;
    this.request = request;
    labels = run.blueprint.labels();
    Require.that(
        !request.allProbabilities()
            || labels.stream().anyMatch(label -> label.task() != Task.REGRESSION),
        "--all-probabilities needs classes, and this model is a regression");
    request.keep().forEach(name -> declare(name, String.class));
    labels.forEach(this::declare);
  }

  /** The file appears whole or not at all. */
  public void write(Consumer<String> notes) {
    Path out = request.out();
    String name = String.valueOf(out.getFileName());
    Disk.publish(
        destination(out),
        draft -> {
          // So that Ctrl-C leaves nothing behind either.
          draft.resolveSibling("").toFile().deleteOnExit();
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

  private void declare(Label label) {
    String suffix = labels.size() == 1 ? "" : "_" + label.name();
    if (label.task() == Task.REGRESSION) {
      declare(PREDICTION + suffix, Double.class);
      return;
    }
    if (label.classes().stream().allMatch(name -> name.matches("0|-?[1-9]\\d{0,17}"))) {
      numbered.add(label);
    }
    declare(PREDICTION + suffix, numbered.contains(label) ? Long.class : String.class);
    declare(PROBABILITY + suffix, Double.class);
    label.classes().stream()
        .filter(each -> request.allProbabilities())
        .forEach(each -> declare(PROBABILITY + suffix + "_" + each, Double.class));
  }

  private void declare(String name, Class<?> type) {
    Require.that(
        columns.keySet().stream().noneMatch(name::equals),
        "--keep: the output would have two columns named "
            + Spelling.quote(name)
            + "; leave that one out");
    columns.put(name, type);
  }

  /** The file that {@code out} leads to, if nothing of worth would be lost by writing it. */
  private Path destination(Path out) {
    Require.that(!Files.isDirectory(out), out + " is a folder; --out takes a file");
    Require.that(!Files.exists(out) || Files.isRegularFile(out), out + " is not a regular file");
    Path folder = requireNonNull(out.toAbsolutePath().getParent());
    Disk.createFolder(folder);
    try {
      for (Path input : run.source.table().files()) {
        Require.that(
            !Files.exists(out) || !Files.isSameFile(input, out),
            "--out is the input " + input + ", which would be lost");
      }
      Path named = folder.toRealPath().resolve(out.getFileName());
      Path file = Files.exists(out) ? out.toRealPath() : named;
      Require.that(
          !RunFolder.owns(named) && !RunFolder.owns(file),
          "--out "
              + out
              + " is part of a saved model or its run, which would be lost; choose another name");
      return file;
    } catch (IOException e) {
      throw Disk.cannotWrite(out, e);
    }
  }

  private void fill(TableFormat.Sink sink, Consumer<String> notes) {
    List<String> features = run.blueprint.features().names();
    Consumer<@Nullable Object[]> clean = run.source.cleaning().of(features);
    Inference inference =
        run.inference(
            null,
            (outputs, none) ->
                run.blueprint
                    .answers(outputs)
                    .forEach(answers -> sink.add(answered(waiting.remove(), answers))));
    run.source.scan(
        Stream.concat(features.stream(), request.keep().stream()).toList(),
        notes,
        (cells, where) -> {
          @Nullable Object[] row = new Object[columns.size()];
          for (int i = 0; i < request.keep().size(); i++) {
            Object kept = cells[features.size() + i];
            row[i] =
                kept == null
                    ? null
                    : kept instanceof BigDecimal exact ? exact.toPlainString() : kept.toString();
          }
          waiting.add(row);
          clean.accept(cells);
          run.add(inference, cells);
        });
    run.finish(inference, notes);
  }

  private @Nullable Object[] answered(@Nullable Object[] row, List<double[]> answers) {
    int at = request.keep().size();
    for (int each = 0; each < labels.size(); each++) {
      Label label = labels.get(each);
      double[] values = answers.get(each);
      if (label.task() == Task.REGRESSION) {
        row[at++] = values[0];
        continue;
      }
      String spelt = label.classes().get(Label.likeliest(values));
      row[at++] = numbered.contains(label) ? (Object) Long.valueOf(spelt) : spelt;
      row[at++] = label.probability(values);
      for (int i = 0; request.allProbabilities() && i < values.length; i++) {
        row[at++] = values[i];
      }
    }
    return row;
  }
}
