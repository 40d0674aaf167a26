package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.TrainingSections;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A run whose processes may have roles. With parameter servers, the chief fits what the others need
 * to know, and sends it to them as text.
 */
public abstract class JobRun extends FolderRun {
  protected JobRun(Request request, TrainingSections sections) {
    super(request, sections);
  }

  /** As far as they are known before any data is read. */
  abstract TrainingSections sections();

  /** Likewise, with their defaults. */
  abstract JsonNode resolved();

  /**
   * Checks the job's strategy against these numbers of tasks, and returns the one that they use.
   */
  public String strategy(int trainers, int servers) {
    String strategy =
        ClusterSection.resolve(
            "cluster.strategy", sections().cluster().strategy(), trainers, servers);
    if (ClusterSection.usesServers(strategy)) {
      ClusterSection.requireSuitsServers(resolved());
    }
    return strategy;
  }

  /** Throws unless an evaluator can score its checkpoints. */
  public abstract void requireEvaluable();

  abstract void evaluate(Roles roles, ChiefStatusFile.Reader chief, Consumer<Notice> notes);

  /** A server's part. */
  abstract void serve(Servers.Setup setup);

  /** What a worker trains. */
  abstract Servers.Assignment follow(String fitted, Consumer<Notice> notes);

  /**
   * The chief's part, within {@link #owning}. It completes {@code fitted}, and saves the model that
   * {@code training} gives.
   */
  abstract void lead(
      Function<Servers.Assignment, Fit> training,
      CompletableFuture<String> fitted,
      Display display,
      Listener... others);
}
