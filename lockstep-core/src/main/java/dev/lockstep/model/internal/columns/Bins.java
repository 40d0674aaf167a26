package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a column's numbers lie, by measures that outliers do not move: the edges of bins, of which
 * one is the median, the distance between the quartiles, and the values that recur. Immutable.
 */
public final class Bins {
  /** The scaled value tends to this on either side, as in RealMLP (Holzmüller et al., 2024). */
  public static final double LIMIT = 3;

  private final double[] edges;
  private final int median;
  private final double spread;
  private final double[] frequent;

  /**
   * @param edges rising
   * @param median its place among them
   * @param frequent rising; such a value may be a code or a tariff, and unlike its neighbours
   */
  public Bins(double[] edges, int median, double spread, double[] frequent) {
    Require.that(
        median >= 0 && median < edges.length && rises(edges) && rises(frequent),
        "the edges and the frequent values must rise, and the median must be an edge");
    this.frequent = frequent.clone();
    this.edges = edges.clone();
    this.median = median;
    this.spread = Require.positive("spread", spread);
  }

  static Bins fromJson(Setting json) {
    return new Bins(
        numbers(json.get("edges")),
        json.get("median").count(0),
        json.get("spread").number(),
        numbers(json.get("frequent")));
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  private static Bins fromTree(JsonNode json) {
    return fromJson(Setting.root(json, path -> "the fitted bins"));
  }

  private static double[] numbers(Setting list) {
    return list.list().stream().mapToDouble(Setting::number).toArray();
  }

  private static boolean rises(double[] values) {
    return IntStream.range(1, values.length).allMatch(i -> values[i - 1] < values[i]);
  }

  public int frequentValues() {
    return frequent.length;
  }

  /** A frequent value's number, from 1, and 0 for any other. */
  int code(double value) {
    return Math.max(0, Arrays.binarySearch(frequent, value + 0.0) + 1);
  }

  public int count() {
    return edges.length - 1;
  }

  /** How many of the bins lie below the median. */
  public int belowMedian() {
    return median;
  }

  public double median() {
    return edges[median];
  }

  public double spread() {
    return spread;
  }

  public DoubleStream frequent() {
    return Arrays.stream(frequent);
  }

  /** Each bin's lower edge. */
  public double[] starts() {
    return Arrays.copyOf(edges, count());
  }

  public double[] widths() {
    return IntStream.range(0, count()).mapToDouble(bin -> edges[bin + 1] - edges[bin]).toArray();
  }

  /** About the distance from the median in spreads, but never past the limit. */
  float scaled(double value) {
    double distance = (value - median()) / spread;
    return (float) (distance / Math.sqrt(1 + distance * distance / (LIMIT * LIMIT)));
  }

  /** The distance from the median in bins, with the share of the last one that it reaches. */
  float position(double value) {
    int found = Arrays.binarySearch(edges, value + 0.0);
    int above = found >= 0 ? found : -found - 1;
    if (found >= 0 || above == 0 || above == edges.length) {
      return Math.min(above, count()) - median;
    }
    return (float) (above - median - (edges[above] - value) / (edges[above] - edges[above - 1]));
  }

  @JsonValue
  ObjectNode toJson() {
    ObjectNode json = Json.object();
    Arrays.stream(edges).forEach(json.putArray("edges")::add);
    Arrays.stream(frequent).forEach(json.putArray("frequent")::add);
    return json.put("median", median).put("spread", spread);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Bins that && toJson().equals(that.toJson());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(edges);
  }
}
