package dev.lockstep.services.internal.study;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.data.StreamBuffer;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.model.Model;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a study from its file to a saved model and a report, as one of its ranks. */
public final class StudyRun extends FolderRun {
  private static final String REPORT = RunFolder.STUDY;
  private static final String VALIDATION = RunFolder.VALIDATION;
  private static final String TOKEN = ".lockstep-token";
  private static final Duration COMMANDS = Duration.ofHours(1);

  private final Study study;

  public StudyRun(Request request) {
    this(request, Study.read(request));
  }

  private StudyRun(Request request, Study study) {
    super(request, study.sections());
    this.study = study;
  }

  @Override
  public List<Path> files() {
    return List.of(request.job());
  }

  @Override
  protected CheckpointedJob describe(Path folder) {
    return new CheckpointedJob(study.resolved(), Map.of(), Map.of(), null);
  }

  @Override
  protected List<Path> records(Path folder) {
    return Stream.concat(
            super.records(folder).stream(),
            Stream.of(REPORT, VALIDATION).map(folder::resolve).filter(Files::exists))
        .toList();
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    return together(
        ranks,
        display::show,
        () -> {
          Path folder = begin(ranks, display::show);
          StreamBuffer buffer = study.buffer().get();
          Samples held = new Samples(Samples.Policy.FIFO, Integer.MAX_VALUE, 0, 1);
          try (StudyListener director = new StudyListener(Samples.of(buffer));
              StepReceiver intake =
                  new StepReceiver(study, ranks, Samples.of(buffer), held, director)) {
            Duration usual = ranks.session().watch().setTimeout(STAGING);
            if (ranks.rank() == 0) {
              ranks.interruptibly(() -> prepare(folder, intake, director, held, display::show));
            }
            Dataset validation =
                study.validation() == 0 ? null : shared(ranks, folder.resolve(VALIDATION));
            ranks.gather("the end of the preparations", new byte[0]);
            ranks.session().watch().setTimeout(usual);

            Trainer trainer =
                trainer(folder, display, ranks.rank() == 0 ? director : new Listener() {}, others)
                    .communicator(ranks)
                    .build();
            try (Fit fit =
                validation == null ? trainer.fit(buffer) : trainer.fit(buffer, validation)) {
              Map<Long, Long> uses = uses(ranks, Samples.of(buffer));
              if (ranks.rank() == 0) {
                director.close();
                conclude(fit, director.report(uses), folder, display::show);
                report(
                    fit,
                    new Recorder.Findings(
                        constantOn(validation), List.of(), study.space().summaries()),
                    display::show);
              }
              ranks.session().watch().setTimeout(STAGING);
              ranks.gather("the end of the study", new byte[0]);
            }
          } finally {
            if (ranks.rank() == 0) {
              Disk.deleteFolder(folder.resolve(TOKEN));
            }
          }
          return folder;
        });
  }

  private Trainer.Builder trainer(
      Path folder, Display display, Listener director, Listener... others) {
    Trainer.Builder trainer = study.sections().trainer().listener(director);
    // A solver may wait that long in a queue, and the campaign ends one that waits longer.
    trainer.stepTimeout(study.sections().cluster().stepTimeout().plus(study.solver().start()));
    Stream.of("parameters", "fields", "steps", "sampling", "model")
        .forEach(key -> trainer.mustMatch(key, study.resolved().path(key).toString()));
    if (study.design().method() == Design.Method.LATIN_HYPERCUBE) {
      trainer.mustMatch("simulations", Integer.toString(study.design().simulations()));
    }
    return writing(trainer, folder, describe(folder), display, others);
  }

  /**
   * On rank 0: builds the solver, and runs the validation's simulations unless a resumed run has
   * them.
   */
  private boolean prepare(
      Path folder,
      StepReceiver intake,
      StudyListener director,
      Samples held,
      Consumer<Notice> notes) {
    Token.publish(folder.resolve(TOKEN), intake.token.secret());
    Solver solver =
        new Solver(
            study.solver(),
            study.design(),
            Study.folderOf(request),
            folder,
            new Solver.Way(intake.first, intake.token, folder.resolve(TOKEN)));
    if (!study.solver().prepare().isEmpty()) {
      output("solver.prepare", study.solver().prepare(), folder);
    }
    if (study.validation() > 0
        && !(request.intent().resume() && Files.exists(folder.resolve(VALIDATION)))) {
      notes.accept(
          Notice.info(
              "running " + Spelling.count(study.validation(), "simulation") + " to validate on"));
      SimulationScheduler campaign =
          new SimulationScheduler(solver, study.solver(), study.validation(), true, notes);
      director.run(campaign);
      List<byte[]> samples = new ArrayList<>(held.draw(Integer.MAX_VALUE));
      // They came in no fixed order.
      samples.sort(Arrays::compare);
      try (Scope scope = Scope.open()) {
        Batch all = study.space().layout().batchOf(samples, Batch::new);
        Safetensors.write(
            folder.resolve(VALIDATION), all.inputs().with(Batch.LABEL, all.labels().only()));
      }
    }
    held.end();
    director.trainOn(
        new SimulationScheduler(
            solver, study.solver(), study.design().simulations(), false, notes));
    return true;
  }

  private Dataset shared(Group ranks, Path file) {
    try (Scope scope = Scope.open()) {
      Function<String, Tensor> part =
          name ->
              ranks
                  .allGather(
                      ranks.rank() == 0
                          ? Safetensors.read(file).get(name)
                          : Tensor.zeros(
                              0,
                              name.equals(Batch.INPUT)
                                  ? study.space().inputs()
                                  : study.space().outputs()))
                  .get(0);
      return Datasets.builder()
          .input(Batch.INPUT, part.apply(Batch.INPUT))
          .label(Batch.LABEL, part.apply(Batch.LABEL))
          .build();
    }
  }

  /** The loss of predicting every value's mean, which is their variance. */
  private static Map<String, Double> constantOn(@Nullable Dataset validation) {
    if (validation == null) {
      return Map.of();
    }
    try (Scope scope = Scope.open()) {
      Tensor fields =
          validation.read(LongStream.range(0, validation.size()).toArray()).labels().only();
      return Map.of("val_loss", fields.sub(fields.mean(0)).square().mean().item());
    }
  }

  private static Map<Long, Long> uses(Group ranks, Samples buffer) {
    Packet own = new Packet();
    buffer.uses().forEach((times, count) -> own.put(times.longValue()).put(count.longValue()));
    Map<Long, Long> uses = new TreeMap<>();
    for (byte[] bytes : ranks.gather("the samples' uses", own.bytes())) {
      for (Packet.Reader in = new Packet.Reader(bytes); in.hasMore(); ) {
        uses.merge(in.whole(), in.whole(), Long::sum);
      }
    }
    return uses;
  }

  /** A test that fails is reported, since the model is there all the same. */
  private void conclude(Fit fit, ObjectNode report, Path folder, Consumer<Notice> notes) {
    Model.of(fit.model().module(), Map.of("study", study.resolved())).overwrite(folder);
    JsonNode runs = report.path("simulations");
    LongSummaryStatistics uses =
        report.path("samples_by_uses").properties().stream()
            .mapToLong(each -> Long.parseLong(each.getKey()))
            .summaryStatistics();
    notes.accept(
        Notice.info(
            String.format(
                Locale.ROOT,
                "%s done, %s failed, %s redrawn; %s, each used %d to %d times",
                Spelling.count(runs.path("done").asLong(), "simulation"),
                Spelling.count(runs.path("failed_runs").asLong(), "run"),
                runs.path("redrawn"),
                Spelling.count(report.path("samples").asLong(), "sample"),
                uses.getCount() == 0 ? 0 : uses.getMin(),
                Math.max(0, uses.getMax()))));
    if (!study.test().isEmpty()) {
      ObjectNode test = report.putObject("test");
      try {
        test.put("passed", true).put("output", output("test", study.test(), folder).strip());
      } catch (BadInputException e) {
        test.put("passed", false).put("output", e.getMessage());
      }
      String output = test.path("output").asText();
      notes.accept(
          test.path("passed").asBoolean()
              ? Notice.ofLines(Notice.Level.INFO, "test: " + output)
              : Notice.ofLines(Notice.Level.WARNING, output));
    }
    Disk.publish(
        folder.resolve(REPORT), draft -> Files.writeString(draft, report.toPrettyString() + "\n"));
  }

  private String output(String key, List<String> command, Path folder) {
    try {
      return Shell.output(
          SolverSection.filled(command, Map.of("run", folder.toAbsolutePath().toString())),
          Study.folderOf(request).toAbsolutePath(),
          COMMANDS);
    } catch (BadInputException e) {
      throw new BadInputException(key + " failed: " + e.getMessage(), e);
    }
  }
}
