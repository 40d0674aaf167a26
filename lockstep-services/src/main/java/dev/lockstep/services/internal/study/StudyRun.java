package dev.lockstep.services.internal.study;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.comm.Communicator;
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
import dev.lockstep.jobs.internal.report.Baseline;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Losses;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Trainer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a study from its file to a saved model and a report, as one of its ranks. */
public final class StudyRun extends FolderRun {
  private static final String REPORT = RunFolder.STUDY;
  private static final String VALIDATION = RunFolder.VALIDATION;
  private static final String TOKEN = ".lockstep-token";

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
    Stream<Path> own = Stream.of(REPORT, VALIDATION).map(folder::resolve).filter(Files::exists);
    return Stream.concat(super.records(folder).stream(), own).toList();
  }

  @Override
  public Path run(Group ranks, Display display, Listener... others) {
    return together(ranks, display::show, () -> perform(ranks, display, others));
  }

  private Path perform(Group ranks, Display display, Listener... others) {
    boolean first = ranks.rank() == 0;
    Path folder = begin(ranks, display::show);
    StreamBuffer buffer = study.buffer().get();
    Samples samples = Samples.of(buffer);
    Samples held = new Samples(Samples.Policy.FIFO, Integer.MAX_VALUE, 0, 1);
    try (StudyListener listener = new StudyListener(samples);
        StepReceiver receiver = new StepReceiver(study, ranks, samples, held, listener)) {
      Solver.Contact contact =
          new Solver.Contact(receiver.first, receiver.token, folder.resolve(TOKEN));
      Solver solver =
          new Solver(study.solver(), study.design(), Job.folderOf(request.job()), folder, contact);
      Duration usual = ranks.detector().setTimeout(STAGING);
      if (first) {
        ranks.interruptibly(() -> prepare(solver, listener, held, display::show));
      }
      Dataset validation = study.validation() == 0 ? null : shared(ranks, folder);
      ranks.gather("the end of the preparations", new byte[0]);
      ranks.detector().setTimeout(usual);
      Trainer trainer =
          trainer(folder, display, first ? listener : new Listener() {}, others)
              .communicator(() -> ranks)
              .build();
      try (Fit fit = validation == null ? trainer.fit(buffer) : trainer.fit(buffer, validation)) {
        Map<Long, Long> uses = uses(ranks, samples);
        if (first) {
          listener.close();
          Model.of(fit.model().module(), Map.of("study", study.resolved())).overwrite(folder);
          conclude(solver, listener.report(uses, display::show), folder, display::show);
          Map<String, String> columns = study.space().summaries();
          Map<String, Double> constant = constantOn(validation);
          report(
              fit.history(),
              new Recorder.Findings(constant, Baseline.CONSTANT, null, List.of(), columns),
              display::show);
        }
        ranks.detector().setTimeout(STAGING);
        ranks.gather("the end of the study", new byte[0]);
      }
    } finally {
      if (first) {
        Disk.deleteFolder(folder.resolve(TOKEN));
      }
    }
    return folder;
  }

  private Trainer.Builder trainer(
      Path folder, Display display, Listener listener, Listener... others) {
    Trainer.Builder trainer =
        study.sections().trainer().model(study.model()).loss(Losses.mse()).listener(listener);
    // A solver may wait that long in a queue, and the scheduler ends one that waits longer.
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
      Solver solver, StudyListener listener, Samples held, Consumer<Notice> notes) {
    Token.publish(solver.contact().tokenFile(), solver.contact().token().secret());
    if (!study.solver().prepare().isEmpty()) {
      solver.output("solver.prepare", study.solver().prepare());
    }
    Path file = folder().resolve(VALIDATION);
    if (study.validation() > 0 && !(request.intent().resume() && Files.exists(file))) {
      String count = Spelling.count(study.validation(), "simulation");
      notes.accept(Notice.info("running " + count + " to validate on"));
      listener.run(new SimulationScheduler(solver, study.validation(), true, notes));
      List<byte[]> samples = new ArrayList<>(held.draw(Integer.MAX_VALUE));
      // They came in no fixed order.
      samples.sort(Arrays::compare);
      try (Scope scope = Scope.open()) {
        Batch all = study.space().layout().batchOf(samples, Batch::new);
        Safetensors.write(file, all.inputs().with(Batch.LABEL, all.labels().only()));
      }
    }
    held.end();
    listener.trainOn(new SimulationScheduler(solver, study.design().simulations(), false, notes));
    return true;
  }

  /** Rank 0's validation set, on every rank. */
  private Dataset shared(Group ranks, Path folder) {
    try (Scope scope = Scope.open()) {
      Tensor inputs = Tensor.zeros(0, study.space().inputs());
      Tensor labels = Tensor.zeros(0, study.space().outputs());
      Tensors own =
          ranks.rank() == 0
              ? Safetensors.read(folder.resolve(VALIDATION))
              : Tensors.of(Map.of(Batch.INPUT, inputs, Batch.LABEL, labels));
      Communicator world = () -> ranks;
      return Datasets.builder()
          .input(Batch.INPUT, world.allGather(own.get(Batch.INPUT)).get(0))
          .label(Batch.LABEL, world.allGather(own.get(Batch.LABEL)).get(0))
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
    for (Packet.Reader in : Packet.readers(ranks.gather("the samples' uses", own.bytes()))) {
      while (in.hasMore()) {
        uses.merge(in.whole(), in.whole(), Long::sum);
      }
    }
    return uses;
  }

  /** A test that fails is reported, since the model is there all the same. */
  private void conclude(Solver solver, ObjectNode report, Path folder, Consumer<Notice> notes) {
    if (!study.test().isEmpty()) {
      try {
        String output = solver.output("test", study.test()).strip();
        report.putObject("test").put("passed", true).put("output", output);
        notes.accept(Notice.ofLines(Notice.Level.INFO, "test: " + output));
      } catch (BadInputException e) {
        report.putObject("test").put("passed", false).put("output", e.getMessage());
        notes.accept(Notice.ofLines(Notice.Level.WARNING, String.valueOf(e.getMessage())));
      }
    }
    Disk.publish(
        folder.resolve(REPORT), draft -> Files.writeString(draft, report.toPrettyString() + "\n"));
  }
}
