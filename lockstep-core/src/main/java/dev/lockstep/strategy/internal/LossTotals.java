package dev.lockstep.strategy.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.nn.Loss;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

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

  private final Map<String, Total> terms = new TreeMap<>();

  public static LossTotals read(Packet.Reader in) {
    LossTotals totals = new LossTotals();
    for (long left = in.whole(); left > 0; left--) {
      totals.terms.put(in.text(), new Total(in.number(), in.number()));
    }
    return totals;
  }

  public Packet write(Packet out) {
    out.put(terms.size());
    terms.forEach((name, total) -> out.put(name).put(total.sum()).put(total.weight()));
    return out;
  }

  public static LossTotals fromJson(JsonNode json) {
    LossTotals totals = new LossTotals();
    json.properties()
        .forEach(
            term ->
                totals.terms.put(
                    term.getKey(),
                    new Total(
                        term.getValue().path("sum").asDouble(),
                        term.getValue().path("weight").asDouble())));
    return totals;
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object();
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
  }

  public double value() {
    double value = 0;
    for (Total total : terms.values()) {
      value += total.mean();
    }
    return value;
  }

  /** {@code loss}, and {@code loss_NAME} for each of several terms; empty if there was no loss. */
  public Map<String, Double> named() {
    Map<String, Double> values = new LinkedHashMap<>();
    if (!terms.isEmpty()) {
      values.put("loss", value());
    }
    if (terms.size() > 1) {
      terms.forEach((name, total) -> values.put("loss_" + name, total.mean()));
    }
    return values;
  }

  double weight(String term) {
    Total total = terms.get(term);
    return total == null ? 0 : total.weight();
  }
}
