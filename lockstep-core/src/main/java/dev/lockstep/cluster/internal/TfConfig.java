package dev.lockstep.cluster.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The training tasks that {@code TF_CONFIG} lists: a chief or master first, then the workers.
 *
 * @param rank this task's place among them
 */
record TfConfig(List<Meeting.At> trainers, int rank) {
  private static final List<String> ROLES = List.of("chief", "master", "worker");

  /** Empty if it lists no cluster. */
  static Optional<TfConfig> parse(String text) {
    JsonNode root;
    try {
      root = Json.MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new BadInputException("it is not JSON: " + e.getOriginalMessage(), e);
    }
    JsonNode cluster = root.path("cluster");
    Require.that(
        root.isObject() && (cluster.isObject() || cluster.isMissingNode()),
        "it must be an object whose cluster maps roles to lists of HOST:PORT");
    if (cluster.isEmpty()) {
      return Optional.empty();
    }
    cluster
        .properties()
        .forEach(
            role -> {
              Require.that(
                  role.getValue().isArray(),
                  "cluster." + Spelling.printable(role.getKey()) + " must be a list of HOST:PORT");
              Require.that(
                  ROLES.contains(role.getKey()) || role.getValue().isEmpty(),
                  "cluster lists the role "
                      + Spelling.quote(role.getKey())
                      + ", and only chief, master and worker are supported");
            });
    String type = root.path("task").path("type").asText();
    String index = root.path("task").path("index").asText("0");
    int listed = cluster.path(type).size();
    Require.that(
        listed > 0, "task.type is " + Spelling.quote(type) + ", which cluster does not list");
    Require.that(
        index.matches("\\d{1,9}") && Integer.parseInt(index) < listed,
        "task.index is "
            + Spelling.quote(index)
            + ", but cluster."
            + type
            + " has "
            + Spelling.count(listed, "host"));
    List<Meeting.At> trainers = new ArrayList<>();
    int rank = 0;
    for (String role : ROLES) {
      rank = role.equals(type) ? trainers.size() + Integer.parseInt(index) : rank;
      cluster.path(role).forEach(address -> trainers.add(Meeting.At.parse(address.asText())));
    }
    return Optional.of(new TfConfig(trainers, rank));
  }
}
