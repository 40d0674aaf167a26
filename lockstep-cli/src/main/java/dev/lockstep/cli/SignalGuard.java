package dev.lockstep.cli;

import dev.lockstep.internal.Signals;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Training;

/**
 * Keeps SIGINT and SIGTERM from ending the process between the trainer's end and the exit. One may
 * come twice, from a scheduler and from the launcher, and the second would spoil the exit status.
 */
final class SignalGuard implements Listener {
  @Override
  public void onStart(Training training) {
    Signals.trap(name -> {});
  }
}
