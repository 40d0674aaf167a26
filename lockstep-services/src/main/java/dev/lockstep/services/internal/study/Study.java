package dev.lockstep.services.internal.study;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.data.StreamBuffer;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.TrainingSections;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.model.internal.networks.ModelSize;
import dev.lockstep.model.internal.networks.SizeSettings;
import dev.lockstep.nn.Module;
import java.util.List;
import java.util.function.Supplier;

/**
 * A study file, with every key checked.
 *
 * @param validation how many simulations make the validation set
 * @param test a command to run at the end, or none
 */
record Study(
    Space space,
    Design design,
    SolverSection solver,
    Supplier<StreamBuffer> buffer,
    boolean wholeSimulations,
    int validation,
    List<String> test,
    Supplier<Module> model,
    TrainingSections sections,
    JsonNode resolved) {
  private static final int MOST_SIMULATIONS = 100_000_000;

  static Study read(FolderRun.Request request) {
    Setting root = new JobText(request.job(), request.overrides()).root();
    Space space = Space.read(root);
    int validation = root.get("validation").count(0, 0);
    TrainingSections sections =
        TrainingSections.ofStream(root, Job.folderOf(request.job()), validation > 0);
    Setting simulations = root.get("simulations");
    if (simulations.count(1) > MOST_SIMULATIONS) {
      throw simulations.error("must be at most " + MOST_SIMULATIONS);
    } else if (ClusterSection.usesServers(sections.cluster().strategy())) {
      throw root.get("cluster").get("strategy").error("cannot use parameter servers in a study");
    }
    Design.Method method = root.get("sampling").choice(Design.Method.class, Design.Method.UNIFORM);
    Design design = new Design(method, space.parameters(), simulations.count(1), sections.seed());
    SolverSection solver = SolverSection.read(root.get("solver"));
    Supplier<StreamBuffer> buffer = buffer(root.get("buffer"), space);
    boolean whole =
        root.get("routing").choice(List.of("steps", "simulations"), "steps").equals("simulations");
    List<String> test = SolverSection.words(root.get("test"));
    Supplier<Module> model =
        Architectures.ofVectors(root.get("model"), space.inputs(), space.outputs());
    SizeSettings sizes = new SizeSettings().add("model", root.get("model").resolved());
    sizes.add("fields", root.get("fields").resolved());
    Memory.require(
        Float.BYTES * ModelSize.of(model.get()).weights(),
        () -> sizes.largest() + ", so the model");

    root.rejectUnknownKeys();
    return new Study(
        space, design, solver, buffer, whole, validation, test, model, sections, root.resolved());
  }

  private static Supplier<StreamBuffer> buffer(Setting section, Space space) {
    Samples.Policy policy = section.type().choice(Samples.Policy.class, Samples.Policy.RESERVOIR);
    int capacity = section.option("capacity").count(1, 4096);
    int watermark =
        policy == Samples.Policy.FIFO ? 0 : section.option("watermark").count(0, capacity / 8);
    int draws = policy == Samples.Policy.FIRO ? section.option("pseudo_epochs").count(1, 1) : 1;
    long megabytes = ((long) capacity * (space.inputs() + space.outputs()) * Float.BYTES) >> 20;
    if (megabytes > Runtime.getRuntime().maxMemory() >> 21) {
      String advice = "Lower its capacity, or raise -Xmx in LOCKSTEP_JAVA_OPTS.";
      throw section.error("would hold " + megabytes + " MiB, over half of the heap. " + advice);
    }
    Supplier<StreamBuffer> buffer =
        () ->
            switch (policy) {
              case FIFO -> StreamBuffer.fifo(capacity);
              case FIRO -> StreamBuffer.firo(capacity, watermark, draws);
              case RESERVOIR -> StreamBuffer.reservoir(capacity, watermark);
            };
    section.checked(buffer);
    return buffer;
  }
}
