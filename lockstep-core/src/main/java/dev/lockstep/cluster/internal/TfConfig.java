package dev.lockstep.cluster.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A platform's tasks as it lists them, in {@code TF_CONFIG} or in flags.
 *
 * @param cluster each role's addresses; a role with none is absent
 * @param type this task's role, or empty if nothing says
 */
public record TfConfig(Map<String, List<RendezvousPoint.At>> cluster, String type, String index) {
  public static final String VARIABLE = "TF_CONFIG";
  private static final List<String> ROLES =
      List.of(Roles.CHIEF, Roles.MASTER, Roles.WORKER, Roles.SERVER, Roles.EVALUATOR);

  /** With no cluster if the variable is not set. */
  public static TfConfig of(Variables variables) {
    return variables.has(VARIABLE)
        ? variables.read(VARIABLE, TfConfig::parse)
        : new TfConfig(Map.of(), "", "0");
  }

  public List<RendezvousPoint.At> hosts(String role) {
    return cluster.getOrDefault(role, List.of());
  }

  /** The same, with these addresses for a role. */
  public TfConfig with(String role, List<RendezvousPoint.At> hosts) {
    Map<String, List<RendezvousPoint.At>> changed = new LinkedHashMap<>(cluster);
    changed.compute(role, (name, old) -> hosts.isEmpty() ? null : hosts);
    return new TfConfig(changed, type, index);
  }

  /**
   * Checks that the cluster has this task, and returns its index. The arguments name the two
   * fields.
   */
  public int checkedIndex(String typeField, String indexField) {
    int listed = hosts(type).size();
    Require.that(!type.isEmpty(), typeField + " is missing, so nothing says which task this is");
    Require.that(
        listed > 0 || type.equals(Roles.EVALUATOR),
        typeField + " is " + Spelling.quote(type) + ", which the cluster does not list");
    String has = "cluster." + type + " has " + Spelling.count(listed, "host");
    Require.that(
        index.matches("\\d{1,9}") && Integer.parseInt(index) < Math.max(1, listed),
        indexField + " is " + Spelling.quote(index) + ", but " + has);
    return Integer.parseInt(index);
  }

  /** For one with no cluster: its task must not be such as only a job of several has. */
  public void requireOnlyTask() {
    Require.that(
        index.equals("0") && !type.equals(Roles.SERVER) && !type.equals(Roles.EVALUATOR),
        "this is the task "
            + Spelling.quote((type + " " + index).strip())
            + ", but neither TF_CONFIG's cluster nor --worker_hosts lists the others");
  }

  private static TfConfig parse(String text) {
    JsonNode root;
    try {
      root =
          Json.MAPPER.reader().with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS).readTree(text);
    } catch (JsonProcessingException e) {
      throw new BadInputException("it is not JSON: " + e.getOriginalMessage(), e);
    }
    JsonNode listed = root.path("cluster");
    Require.that(
        root.isObject() && (listed.isObject() || listed.isMissingNode()),
        "it must be an object whose cluster maps roles to lists of HOST:PORT");
    JsonNode index = root.path("task").path("index");
    String number = index.isTextual() ? index.asText() : index.toString();
    String type = root.path("task").path("type").asText();
    TfConfig config = new TfConfig(Map.of(), type, index.isMissingNode() ? "0" : number);
    for (Map.Entry<String, JsonNode> role : listed.properties()) {
      String field = "cluster." + Spelling.printable(role.getKey());
      JsonNode hosts = role.getValue();
      Require.that(hosts.isArray(), field + " must be a list of HOST:PORT");
      Require.that(
          ROLES.contains(role.getKey()) || hosts.isEmpty(),
          field + " is no role. " + Spelling.hint(role.getKey(), ROLES));
      try {
        Stream<String> addresses = hosts.valueStream().map(JsonNode::asText);
        config = config.with(role.getKey(), addresses.map(RendezvousPoint.At::parse).toList());
      } catch (BadInputException e) {
        throw new BadInputException(field + ": " + e.getMessage(), e);
      }
    }
    return config;
  }
}
