package dev.lockstep.comm.internal.membership;

import com.sun.jna.NativeLibrary;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** What keeps processes from being left over when another program has started the ranks. */
public final class ForeignLauncher {
  private static final Duration PERIOD = Duration.ofSeconds(1);

  private ForeignLauncher() {}

  /** Fails the job if torchrun's or MPI's own process, which is this one's parent, is killed. */
  public static void watchParent(Variables variables, FailureDetector detector) {
    if (variables.has(Variables.RANK)
        || Stream.of("TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "MPI_LOCALNRANKS")
            .noneMatch(variables::has)) {
      return;
    }
    Optional<ProcessHandle> parent = ProcessHandle.current().parent();
    Daemons.start("parent", () -> awaitLossOf(parent, detector));
  }

  private static void awaitLossOf(Optional<ProcessHandle> parent, FailureDetector detector) {
    while (!detector.endsWithin(PERIOD)) {
      if (!ProcessHandle.current().parent().equals(parent)) {
        detector.announce(new LockstepException("the launcher that started it has gone"));
        return;
      }
    }
  }

  /**
   * For a rank that has reported a silent peer, and is about to exit. Slurm and MPICH would wait
   * for that peer for ever, so they are asked to end this job's step.
   */
  public static void endStep(Variables variables) {
    try {
      if (variables.has("MPI_LOCALNRANKS") && variables.has("PMI_FD")) {
        byte[] abort = "cmd=abort exitcode=1\n".getBytes(StandardCharsets.US_ASCII);
        NativeLibrary.getProcess()
            .getFunction("write")
            .invokeLong(new Object[] {variables.count("PMI_FD", 0), abort, (long) abort.length});
      } else if (ClusterEnvironments.detect(variables, Path.of("")).starter().equals("Slurm")) {
        String step = variables.text("SLURM_JOB_ID") + "." + variables.text("SLURM_STEP_ID");
        Process cancel = new ProcessBuilder("scancel", "--signal=KILL", step).inheritIO().start();
        Daemons.endsWithin(cancel.onExit(), Duration.ofSeconds(5));
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(ForeignLauncher.class)
          .warn("cannot end the step, so the silent rank may be left: {}", e.getMessage());
    }
  }
}
