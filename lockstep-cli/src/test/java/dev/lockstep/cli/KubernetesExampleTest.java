package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

class KubernetesExampleTest {
  private final Map<String, JsonNode> byKind = new HashMap<>();
  private JsonNode job;
  private JsonNode pod;

  @BeforeEach
  void read() throws IOException {
    String text = Files.readString(Path.of("../examples/cluster/kubernetes.yaml"));
    for (Object document : new Load(LoadSettings.builder().build()).loadAllFromString(text)) {
      JsonNode object = Json.MAPPER.valueToTree(document);
      byKind.put(object.path("kind").asText(), object);
    }
    job = byKind.get("Job").path("spec");
    pod = job.at("/template/spec");
  }

  private String actionOn(Failure.Kind kind) {
    return job.at("/podFailurePolicy/rules")
        .valueStream()
        .filter(rule -> rule.at("/onExitCodes/operator").asText().equals("In"))
        .filter(
            rule ->
                rule.at("/onExitCodes/values")
                    .valueStream()
                    .anyMatch(code -> code.asInt() == kind.exitStatus()))
        .map(rule -> rule.path("action").asText())
        .findFirst()
        .orElse("Count");
  }

  @Test
  void allPodsCanWriteTheRunFolder() {
    assertThat(byKind).containsKey("PersistentVolumeClaim");
    JsonNode claim = byKind.get("PersistentVolumeClaim");
    assertThat(pod.findValue("claimName")).isEqualTo(claim.at("/metadata/name"));
    assertThat(claim.at("/spec/accessModes"))
        .extracting(JsonNode::asText)
        .contains("ReadWriteMany");
  }

  @Test
  void aStopIsFreeABadJobIsNotRetriedAndOtherFailuresCount() {
    assertThat(pod.path("restartPolicy").asText()).isEqualTo("Never");
    assertThat(actionOn(Failure.Kind.STOPPED)).isEqualTo("Ignore");
    assertThat(actionOn(Failure.Kind.BAD_INPUT)).isEqualTo("FailJob");
    assertThat(actionOn(Failure.Kind.DIED)).isEqualTo("Count");
  }

  @Test
  void thePodsAreOneJobWithAToken() {
    Map<String, String> variables = new HashMap<>(Map.of("JOB_COMPLETION_INDEX", "1"));
    pod.at("/containers/0/env")
        .forEach(each -> variables.put(each.path("name").asText(), each.path("value").asText("1")));
    Placement placement = ClusterEnvironments.detect(new Variables(variables), Path.of(""));
    assertThat(placement.size())
        .isEqualTo(job.path("completions").asInt())
        .isEqualTo(job.path("parallelism").asInt());
    assertThat(pod.findValuesAsText("mountPath"))
        .anyMatch(
            mount -> variables.getOrDefault("LOCKSTEP_TOKEN_FILE", "").startsWith(mount + "/"));
  }
}
