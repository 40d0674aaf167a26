package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.StoppedException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.internal.CheckpointFolder;
import dev.lockstep.train.internal.Crew;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One call of {@code fit} on one rank: it puts the parts together, and takes them apart. */
record Run(
    ReplicaSettings replicaSettings,
    LoopSettings settings,
    Group group,
    Dataset train,
    @Nullable Dataset validation,
    @Nullable Crew crew,
    @Nullable Samples stream) {
  Fit fit() {
    long[] division = Rows.byRank(train, group);
    long rows = Arrays.stream(division).sum();
    BatchPlan plan = settings.trainingPlan(rows, replicaSettings);
    long validationRows = validation == null ? 0 : Rows.total(validation, group);
    Require.that(validation == null || validationRows > 0, "the validation data has no rows");
    try (Replicas replicas = new Replicas(replicaSettings, null, group, false)) {
      Dataset numbered = replicas.classes().forTraining(train, this::gatherClasses);
      Dataset scored = validation == null ? null : replicas.classes().forScoring(validation);
      Map<String, String> facts = facts(replicas, rows, validationRows);
      Training training = new Training(replicas, settings, plan.stepsPerEpoch(), crew, stream);
      try (Supervisor supervisor =
              new Supervisor(settings, training, replicaSettings.optimizer().learningRate());
          Checkpointer checkpointer =
              new Checkpointer(
                  settings.checkpoints(),
                  training,
                  new RunState(
                      replicas, supervisor, training, settings.listeners(), facts, division))) {
        try (Scope scope = Scope.open()) {
          Optional<CheckpointFolder.Stored> stored = checkpointer.open();
          if (stream != null) {
            stream.seed(
                Seeds.derive(
                    replicaSettings.seed(), Seeds.Use.DRAWS, training.steps(), group.rank()));
          }
          if (crew != null) {
            crew.start(training.model(), replicas.shared(), stored.orElse(null), training.steps());
          }
        }
        Loop.Data data =
            new Loop.Data(
                numbered,
                plan,
                scored,
                validation == null ? plan : settings.validationPlan(validationRows));
        if (crew == null) {
          replicas.run(
              replica ->
                  new Loop(
                          replica,
                          settings,
                          supervisor,
                          checkpointer,
                          data,
                          stream == null ? null : new Inflow(replica, stream, replicaSettings))
                      .run());
        } else {
          new CrewLoop(crew, settings, training, supervisor, checkpointer, data).run();
          replicas.resumeAt(training.steps());
        }
        Optional<String> suspension = supervisor.suspension();
        if (suspension.isPresent()) {
          throw new StoppedException(suspension.get());
        }
        return new Fit(replicas.release(), supervisor.history());
      }
    }
  }

  private List<Packet.Reader> gatherClasses(Packet own) {
    return group.gather(ClassNames.PURPOSE, own.bytes()).stream().map(Packet.Reader::new).toList();
  }

  /** What a checkpoint must match. The ranks must match in that, and in the rest of the loop. */
  private Map<String, String> facts(Replicas replicas, long rows, long validationRows) {
    Map<String, String> facts = new LinkedHashMap<>();
    if (group.size() == 1 && settings.checkpoints() == null) {
      return facts;
    }
    facts.putAll(settings.lastingFacts(train, rows, validation, validationRows));
    if (stream != null) {
      facts.put("the training data", "a stream");
      facts.put("validate_every", requireNonNull(facts.remove("steps_per_epoch")));
    }
    Map<String, String> all = new LinkedHashMap<>(facts);
    all.putAll(settings.passingFacts());
    group.agree(all);
    facts.putAll(replicas.lastingFacts());
    return facts;
  }
}
