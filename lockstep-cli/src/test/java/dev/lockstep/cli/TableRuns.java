package dev.lockstep.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs of one job on small tables, all in one folder. */
record TableRuns(Path folder, String job) {
  Path table(String name, String header, IntStream rows, IntFunction<String> row) {
    return Command.write(
        folder.resolve(name),
        rows.mapToObj(row).collect(Collectors.joining("\n", header + "\n", "\n")));
  }

  Command train(String run, String... settings) {
    Path file = Command.write(folder.resolve("job.yaml"), job);
    return run(Stream.of("train", file, "--out", folder.resolve(run)), settings);
  }

  Command resume(String run, String... settings) {
    Path file = Command.write(folder.resolve("job.yaml"), job);
    return run(Stream.of("train", file, "--out", folder.resolve(run), "--resume"), settings);
  }

  double[] predictions(String run, Path table, String column) {
    Path out = folder.resolve("predictions.csv");
    Command.run("predict", folder.resolve(run), table, "--out", out).succeeded();
    return Command.sql("SELECT " + column + " FROM '" + out + "'").stream()
        .mapToDouble(row -> (Double) row.get(0))
        .toArray();
  }

  Command evaluate(String run, Path table, String... settings) {
    return run(Stream.of("evaluate", folder.resolve(run), table, "--json"), settings);
  }

  static Map<String, Double> scores(Command evaluation) {
    return Json.numbers(((ObjectNode) Json.parse(evaluation.succeeded().out())).without("rows"));
  }

  /** All of a model's parameters, end to end. */
  double[] parameters(String run) {
    try (Scope scope = Scope.open()) {
      return new TreeMap<>(
              Safetensors.read(folder.resolve(run).resolve("model.safetensors")).asMap())
          .values().stream()
              .flatMapToDouble(tensor -> Arrays.stream(tensor.toDoubleArray()))
              .toArray();
    }
  }

  private static Command run(Stream<Object> words, String... settings) {
    return Command.run(
        Stream.concat(words, Arrays.stream(settings).map(each -> "--set=" + each)).toArray());
  }
}
