package dev.lockstep.jobs.internal.prediction;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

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

  public PredictionFile(SavedRun run, Request request) {
    this.run = run;
    this.request = request;
    labels = run.spec.labels();
    Require.that(
        !request.allProbabilities()
            || labels.stream().anyMatch(label -> label.task() != Task.REGRESSION),
        "--all-probabilities needs classes, and this model is a regression");
    request.keep().forEach(name -> declare(name, String.class));
    labels.forEach(this::declare);
  }

  /** The file appears whole or not at all. */
  public void write(Consumer<Notice> notes) {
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
            run.predict(
                request.keep(),
                notes,
                (batch, outputs, none) -> sink.prepare(answered(batch, outputs)));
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
        !columns.containsKey(name),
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

  private Chunk answered(List<Chunk> batch, Tensors outputs) {
    List<Values> written = new ArrayList<>();
    int features = run.spec.features().columns().size();
    for (int kept = 0; kept < request.keep().size(); kept++) {
      written.add(asText(batch, features + kept));
    }
    List<List<double[]>> answers = run.spec.answers(outputs);
    for (int label = 0; label < labels.size(); label++) {
      addAnswers(labels.get(label), answers.get(label), written);
    }
    return new Chunk(Chunk.rowsOf(batch), written, RowLocations.named(""));
  }

  private static Values asText(List<Chunk> batch, int column) {
    ValuesBuilder texts = new ValuesBuilder(Chunk.rowsOf(batch));
    for (Chunk chunk : batch) {
      for (int row = 0; row < chunk.rows(); row++) {
        Object cell = chunk.column(column).cell(row);
        texts.addCode(
            cell == null
                ? Values.MISSING
                : texts.define(
                    cell instanceof BigDecimal exact ? exact.toPlainString() : cell.toString()));
      }
    }
    return texts.build();
  }

  private void addAnswers(Label label, List<double[]> answers, List<Values> written) {
    if (label.task() == Task.REGRESSION) {
      written.add(numbers(answers, answer -> answer[0]));
      return;
    }
    ValuesBuilder predicted = new ValuesBuilder(answers.size());
    boolean whole = numbered.contains(label);
    for (double[] answer : answers) {
      String spelt = label.classes().get(Label.likeliest(answer));
      if (whole) {
        predicted.addWhole(Long.parseLong(spelt));
      } else {
        predicted.add(spelt);
      }
    }
    written.add(predicted.build());
    written.add(numbers(answers, label::probability));
    IntStream.range(0, request.allProbabilities() ? label.classes().size() : 0)
        .forEach(each -> written.add(numbers(answers, answer -> answer[each])));
  }

  private static Values numbers(List<double[]> answers, ToDoubleFunction<double[]> number) {
    ValuesBuilder numbers = new ValuesBuilder(answers.size());
    answers.forEach(answer -> numbers.addDouble(number.applyAsDouble(answer)));
    return numbers.build();
  }
}
