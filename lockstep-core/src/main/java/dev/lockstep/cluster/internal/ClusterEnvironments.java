package dev.lockstep.cluster.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Recognises what started this process by its variables. The innermost launcher wins, but a process
 * that any of them shows to be one of several is never placed alone.
 */
public final class ClusterEnvironments {

  /** They place no process, but above 0 they show that there are others. */
  private static final List<String> PARTIAL = List.of("SLURM_PROCID", "LOCAL_RANK", "NODE_RANK");

  private static final String OR_ALONE =
      "If each process is meant to work by itself, set " + Variables.WORLD_SIZE + "=1.";

  private ClusterEnvironments() {}

  /** {@code folder} is where ranks meet whose launcher names no coordinator. */
  public static Placement detect(Variables variables, Path folder) {
    PlacementReader reader = new PlacementReader(variables, folder);
    // Our own variables are the user's last word, so no others are held against them.
    return reader.lockstep().orElseGet(() -> foreign(reader));
  }

  /** For a process that {@code source} makes the only one of its job. */
  public static void requireOnlyProcess(Variables variables, String source) {
    Placement placement = detect(variables, Path.of(""));
    if (placement.size() > 1) {
      throw contradiction(source, placement);
    }
  }

  /** For a lone process inside an allocation of several, how to use the rest. */
  public static Optional<String> advice(Variables variables) {
    if (!detect(variables, Path.of("")).equals(Placement.ALONE)) {
      return Optional.empty();
    }
    int tasks = variables.count("SLURM_NTASKS", 1, 1);
    int nodes = variables.count("SLURM_JOB_NUM_NODES", 1, 1);
    if (tasks > 1 || nodes > 1) {
      String size =
          Spelling.count(Math.max(tasks, nodes), "task") + " on " + Spelling.count(nodes, "node");
      String remedy = ". To use them all, put srun in front of the command.";
      return Optional.of("this is one process, in a Slurm allocation of " + size + remedy);
    }
    return Hosts.ofOar(variables).size() > 1
        ? Optional.of(
            "this is one process, in an OAR job of several hosts. To use them all, start it with lockstep run.")
        : Optional.empty();
  }

  private static Placement foreign(PlacementReader reader) {
    // Its agents count their own nodes, and an elastic job may start on one.
    boolean underTorchrun = reader.variables().has("TORCHELASTIC_RUN_ID");
    Optional<Placement> lone = Optional.empty();
    for (Supplier<Optional<Placement>> launcher : reader.foreign()) {
      Optional<Placement> found = launcher.get();
      if (found.isPresent() && found.get().size() > 1 && lone.isPresent()) {
        throw contradiction(lone.get().starter(), found.get());
      } else if (found.isPresent() && (found.get().size() > 1 || underTorchrun)) {
        return found.get();
      }
      lone = lone.or(() -> found);
    }
    requireNoSignOfOthers(reader, lone.isPresent());
    return lone.orElse(Placement.ALONE);
  }

  private static void requireNoSignOfOthers(PlacementReader reader, boolean counted) {
    Variables variables = reader.variables();
    RankVariables names = reader.uncounted().orElse(null);
    if (names != null && (!counted || variables.count(names.rank(), 0) > 0)) {
      String sign = names.rank() + " shows that " + names.starter() + " has started this process";
      String remedy = "Set " + Variables.WORLD_SIZE + " to their number. " + OR_ALONE;
      throw new BadInputException(sign + ", but not how many there are. " + remedy);
    }
    String placing = Variables.RANK + ", " + Variables.WORLD_SIZE + " and " + Variables.COORDINATOR;
    for (String name : PARTIAL) {
      String sign = name + " is " + variables.text(name) + ", so this process is one of several";
      Require.that(
          !variables.text(name).matches("0*[1-9]\\d*"),
          sign + ", but no variable places it among them. Set " + placing + ". " + OR_ALONE);
    }
  }

  private static BadInputException contradiction(String source, Placement several) {
    String alone = "the settings of " + source + " make this the only process";
    String started = several.starter() + " has started it as " + several.place();
    String remedy = "Unset them, so that the processes are one job. " + OR_ALONE;
    return new BadInputException(alone + ", but " + started + ". " + remedy);
  }
}
