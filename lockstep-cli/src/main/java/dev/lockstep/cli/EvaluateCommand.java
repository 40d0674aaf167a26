package dev.lockstep.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.SavedRun;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "evaluate", description = "Scores a trained model on labelled rows.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class EvaluateCommand implements Runnable {
  @Spec CommandSpec command;
  @Mixin ReadingFlags reading;

  @Option(names = "--json", description = "Print one JSON object.")
  boolean json;

  @Override
  public void run() {
    PrintWriter out = command.commandLine().getOut();
    try (SavedRun run = reading.open()) {
      Map<String, Double> scores = run.evaluate(command.commandLine().getErr()::println);
      if (json) {
        ObjectNode object = Json.object().put("rows", run.rows());
        Json.putNumbers(object, scores);
        out.println(object);
      } else {
        out.printf(Locale.ROOT, "%-26s %d%n", "rows", run.rows());
        scores.forEach((name, value) -> out.printf(Locale.ROOT, "%-26s %.5g%n", name, value));
      }
    }
  }
}
