package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class RolesTest {
  private static final String TWO_WORKERS =
      "{\"cluster\": {\"worker\": [\"a:1\", \"b:1\"], \"ps\": [\"p:1\"]}, \"task\": {\"type\": \"%s\", \"index\": %s}}";

  private static String resolved(String tfConfig, String... arguments) {
    RoleFlags flags = CommandLine.populateCommand(new RoleFlags(), arguments);
    return flags
        .toJson(flags.roles(new Variables(Map.of("TF_CONFIG", tfConfig))).orElseThrow())
        .toString();
  }

  @Test
  void everyListedCaseGetsItsAnswer() throws IOException {
    List<String> lines = Files.readAllLines(Path.of("src/test/resources/roles.jsonl"));
    assertThat(lines).hasSizeGreaterThan(50);
    for (String line : lines) {
      JsonNode json = Json.parse(line);
      String config = json.has("TF_CONFIG") ? json.get("TF_CONFIG").toString() : "";
      String[] flags = json.get("flags").valueStream().map(JsonNode::asText).toArray(String[]::new);
      if (json.get("expect").isTextual()) {
        assertThatThrownBy(() -> resolved(config, flags))
            .as(line)
            .isInstanceOf(BadInputException.class);
      } else {
        assertThat(Json.parse(resolved(config, flags))).as(line).isEqualTo(json.get("expect"));
      }
    }
  }

  @Test
  void aBareConfigWithServersTrainsAsSeparateButEvaluatesOnEveryWorker() {
    String config = String.format(TWO_WORKERS, "worker", 1);
    assertThat(resolved(config))
        .isEqualTo(
            "{\"cluster\":{\"chief\":[\"a:1\"],\"ps\":[\"p:1\"]},\"task\":{\"type\":\"evaluator\",\"index\":0},\"trainers\":1}");
    assertThat(resolved(config, "--distribute-strategy=ps")).contains("\"trainers\":2");
    assertThat(
            new RoleFlags()
                .scorers(new Variables(Map.of("TF_CONFIG", config)))
                .orElseThrow()
                .trainers())
        .hasSize(2);
  }

  @Test
  void anEvaluatorThatTheMapDoesNotListIsAccepted() {
    assertThat(resolved(String.format(TWO_WORKERS, "evaluator", 0)))
        .contains("\"type\":\"evaluator\"", "\"trainers\":2");
  }

  @Test
  void badInputNamesItsField() {
    assertThatThrownBy(() -> resolved("{\"cluster\": {\"ps\": \"p:1\"}}"))
        .hasMessageContainingAll("TF_CONFIG", "cluster.ps");
    assertThatThrownBy(() -> resolved(String.format(TWO_WORKERS, "ps", -1)))
        .hasMessageContaining("task.index");
    String hosts = "--worker_hosts=a:1,b:1";
    Command.run("cluster", hosts, "--job_name=worker", "--task_index=2")
        .refused("--task_index", "2 hosts");
    Command.run("cluster", hosts, "--job_name=ps").refused("--job_name");
    Command.run("cluster", "--worker_hosts=a", "--job_name=worker")
        .refused("--worker_hosts", "HOST:PORT");
    Command.run("cluster", hosts, "--job_name=worker", "--eval_method=some").refused("eval_method");
    for (String strategy : List.of("ring", "ps", "ps-sync", "mirrored")) {
      Command.run("cluster", hosts, "--job_name=worker", "--distribute_strategy=" + strategy)
          .refused("distribute_strategy", strategy);
    }
    assertThat(
            Command.run("cluster", hosts, "--job-name=worker", "--task-index=1").succeeded().out())
        .contains("{\"type\":\"worker\",\"index\":0}");
  }
}
