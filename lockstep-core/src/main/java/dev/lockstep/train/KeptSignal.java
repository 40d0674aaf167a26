package dev.lockstep.train;

import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Signals;
import dev.lockstep.train.internal.checkpoint.RunControl;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Keeps a SIGINT or SIGTERM that comes between two groups for the next one, which then saves. */
final class KeptSignal implements Recovery.Kept {
  private volatile @Nullable String name;
  private final Signals trap = Signals.trap(this::hear);

  /** For a run that signals suspend, once it traps them itself. */
  static void passOn(Recovery recovery, RunControl control) {
    if (recovery.isElastic()) {
      KeptSignal kept =
          recovery.find(KeptSignal.class).orElseGet(() -> recovery.keep(new KeptSignal()));
      Optional.ofNullable(kept.name).ifPresent(control::suspend);
    }
  }

  @Override
  public void close() {
    trap.close();
  }

  /** A second Ctrl-C does not wait for a next group, which may never form. */
  private synchronized void hear(String signal) {
    if (name == null) {
      name = signal;
    } else if (signal.equals("SIGINT") && signal.equals(name)) {
      System.exit(130);
    }
  }
}
