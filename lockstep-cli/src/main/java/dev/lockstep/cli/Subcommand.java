package dev.lockstep.cli;

import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.internal.Notice;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.io.PrintWriter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** One of the command's verbs, with the streams that it prints to. */
abstract class Subcommand implements Runnable {
  @Spec CommandSpec command;

  final PrintWriter out() {
    return command.commandLine().getOut();
  }

  final PrintWriter err() {
    return command.commandLine().getErr();
  }

  final void show(Notice notice) {
    err().println(notice.line());
  }

  final Main main() {
    return (Main) command.root().userObject();
  }

  /** One of several ranks waits, because OpenMP must not see the CPUs before they are divided. */
  final void preloadIfAlone(Placement placement) {
    if (main().ownsProcess && placement.size() == 1) {
      Libtorch.preload(Dnnl::preload);
    }
  }
}
