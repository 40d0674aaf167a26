package dev.lockstep.metrics.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Loss;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;

/** The sums and weights of a loss's terms, added up over micro-batches, workers or steps. */
public final class LossTotals {
  private record Total(double sum, double weight) {
    Total plus(Total other) {
      return new Total(sum + other.sum, weight + other.weight);
    }

    /** A term that nothing counted towards is 0, unless its sum is not finite. */
    double mean() {
      return weight > 0 ? sum / weight : sum * 0;
    }
  }

  private static final int MOST_AWAITED = 1000;

  private final Map<String, Total> terms = new TreeMap<>();

  /** Parts that are still on a GPU. They are added when the totals are read. */
  private final List<Supplier<LossTotals>> awaited = new ArrayList<>();

  public static LossTotals later(Supplier<LossTotals> part) {
    LossTotals totals = new LossTotals();
    totals.awaited.add(part);
    return totals;
  }

  public boolean isAwaited() {
    return !awaited.isEmpty();
  }

  public static LossTotals read(Packet.Reader in) {
    LossTotals totals = new LossTotals();
    for (long left = in.whole(); left > 0; left--) {
      totals.terms.put(in.text(), new Total(in.number(), in.number()));
    }
    return totals;
  }

  public Packet write(Packet out) {
    out.put(terms().size());
    terms.forEach((name, total) -> out.put(name).put(total.sum()).put(total.weight()));
    return out;
  }

  public static LossTotals fromJson(JsonNode json) {
    LossTotals totals = new LossTotals();
    for (var term : json.properties()) {
      JsonNode total = term.getValue();
      totals.terms.put(
          term.getKey(), new Total(total.path("sum").asDouble(), total.path("weight").asDouble()));
    }
    return totals;
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object();
    fetch();
    terms.forEach(
        (name, total) ->
            json.putObject(name).put("sum", total.sum()).put("weight", total.weight()));
    return json;
  }

  public void add(Loss loss) {
    for (Loss.Term term : loss.terms()) {
      terms.merge(term.name(), new Total(term.sum().item(), term.weight()), Total::plus);
    }
  }

  public void add(LossTotals other) {
    other.terms.forEach((name, total) -> terms.merge(name, total, Total::plus));
    awaited.addAll(other.awaited);
    if (awaited.size() >= MOST_AWAITED) {
      fetch();
    }
  }

  public double value() {
    double value = 0;
    for (Total total : terms().values()) {
      value += total.mean();
    }
    return value;
  }

  /** {@code loss}, and {@code loss_NAME} for each of several terms; empty if there was no loss. */
  public Map<String, Double> named() {
    Map<String, Double> values = new LinkedHashMap<>();
    if (!terms().isEmpty()) {
      values.put("loss", value());
    }
    if (terms.size() > 1) {
      terms.forEach((name, total) -> values.put("loss_" + name, total.mean()));
    }
    return values;
  }

  public double weight(String term) {
    Total total = terms.get(term);
    return total == null ? 0 : total.weight();
  }

  /** As {@link #add(Loss)} with sums of 0, so that no tensor is read. */
  public void addWeights(Loss loss) {
    loss.terms()
        .forEach(term -> terms.merge(term.name(), new Total(0, term.weight()), Total::plus));
  }

  public Set<String> names() {
    return terms.keySet();
  }

  /** These weights, with sums in the order of the {@link #names}. */
  public LossTotals withSums(double[] sums) {
    LossTotals totals = new LossTotals();
    terms.forEach(
        (name, total) ->
            totals.terms.put(name, new Total(sums[totals.terms.size()], total.weight())));
    return totals;
  }

  private Map<String, Total> terms() {
    fetch();
    return terms;
  }

  /** With nothing awaited it writes nothing, so that replicas may read the same totals. */
  private void fetch() {
    if (awaited.isEmpty()) {
      return;
    }
    List<LossTotals> parts = awaited.stream().map(Supplier::get).toList();
    awaited.clear();
    parts.forEach(this::add);
  }
}
