package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Share;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.UpdateRule;
import dev.lockstep.strategy.internal.weights.WeightAverage;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the servers hold between them. It travels as JSON.
 *
 * @param updates how often each parameter has been updated
 * @param checkpoint the folder that has the tables, or empty
 * @param shards how many that checkpoint has
 */
record ShardSpec(
    long dense,
    List<WeightStore.Span> spans,
    List<UpdateRule.Overrides> overrides,
    double averageDecay,
    List<Table> tables,
    List<Long> updates,
    long steps,
    String checkpoint,
    int shards) {
  /** {@code index} counts the model's distinct parameters. */
  record Table(String name, int index, RemoteTable.Drawing drawing, boolean trainable) {}

  static ShardSpec of(
      Module model, WeightStore dense, @Nullable StoredCheckpoint checkpoint, long steps) {
    List<Parameter> parameters = ReplicaModels.distinctParameters(model);
    List<Table> tables = new ArrayList<>();
    RemoteTable.in(model)
        .forEach(
            (name, table) -> {
              Parameter parameter = requireNonNull(model.parameters().get(name));
              tables.add(
                  new Table(
                      name, parameters.indexOf(parameter), table.drawing(), !parameter.isFrozen()));
            });
    return new ShardSpec(
        dense.weights.numel(),
        dense.spans,
        dense.rule.byParameter(),
        dense.rule.average().decay(),
        tables,
        Arrays.stream(dense.updates).boxed().toList(),
        steps,
        checkpoint == null ? "" : checkpoint.folder().toAbsolutePath().toString(),
        checkpoint == null ? 0 : checkpoint.shards());
  }

  static ShardSpec fromJson(String text) {
    try {
      return Json.MAPPER.readValue(text, ShardSpec.class);
    } catch (JsonProcessingException e) {
      throw new BadInputException("the description of the model is malformed", e);
    }
  }

  String toJson() {
    return Json.MAPPER.valueToTree(this).toString();
  }

  /** One server's range of the dense weights, with no tables yet. */
  WeightStore newStore(int server, int servers, Optimizer optimizer) {
    Share range = denseOf(server, servers);
    List<WeightStore.Span> own = new ArrayList<>();
    for (WeightStore.Span span : spans) {
      long start = Math.max(span.start(), range.start()) - range.start();
      long end = Math.min(span.end(), range.end()) - range.start();
      if (start < end) {
        own.add(new WeightStore.Span(span.parameter(), start, end));
      }
    }
    UpdateRule rule = new UpdateRule(optimizer, overrides, new WeightAverage(averageDecay));
    WeightStore store = new WeightStore(rule, own, Gpus.HOST, range.length());
    Arrays.setAll(store.updates, updates::get);
    return store;
  }

  Share denseOf(int server, int servers) {
    return Share.of(dense, server, servers);
  }
}
