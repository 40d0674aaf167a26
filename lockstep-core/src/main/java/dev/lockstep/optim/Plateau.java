package dev.lockstep.optim;

import dev.lockstep.internal.MetricNames;
import dev.lockstep.internal.Require;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * PyTorch's {@code ReduceLROnPlateau}. Per epoch, it looks at each history line. Per step, it looks
 * at each step's {@code loss}, or at each validation.
 */
public final class Plateau implements Schedule {
  private record Settings(
      String monitor,
      Interval interval,
      @Nullable Boolean maximize,
      double factor,
      int patience,
      double threshold,
      int cooldown,
      double floor) {}

  private final Settings settings;
  private final boolean maximize;
  private final double scale;
  private final double best;
  private final int waited;
  private final int cooling;

  /** An infinite {@code best} stands for none yet. */
  private Plateau(
      Settings settings,
      boolean higherIsBetter,
      double scale,
      double best,
      int waited,
      int cooling) {
    this.settings = settings;
    maximize = Objects.requireNonNullElse(settings.maximize(), higherIsBetter);
    this.scale = scale;
    this.best =
        Double.isFinite(best)
            ? best
            : maximize ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
    this.waited = waited;
    this.cooling = cooling;
  }

  @Override
  public double factor(Position position) {
    return scale;
  }

  @Override
  public Schedule after(Interval interval, Map<String, Double> values) {
    Double value = interval == settings.interval() ? values.get(settings.monitor()) : null;
    if (value == null) {
      return this;
    }
    double margin = Double.isFinite(best) ? Math.abs(best) * settings.threshold() : 0;
    boolean improved = maximize ? value > best + margin : value < best - margin;
    double newBest = improved ? value : best;
    int newWaited = improved || cooling > 0 ? 0 : waited + 1;
    if (newWaited > settings.patience()) {
      double lowered = Math.max(settings.floor(), scale * settings.factor());
      return new Plateau(settings, maximize, lowered, newBest, 0, settings.cooldown());
    }
    return new Plateau(settings, maximize, scale, newBest, newWaited, Math.max(0, cooling - 1));
  }

  @Override
  public Schedule withDirections(Predicate<String> higherIsBetter) {
    return new Plateau(
        settings, higherIsBetter.test(settings.monitor()), scale, best, waited, cooling);
  }

  @Override
  public double[] state() {
    return new double[] {scale, best, waited, cooling};
  }

  @Override
  public Schedule withState(double[] state) {
    return new Plateau(settings, maximize, state[0], state[1], (int) state[2], (int) state[3]);
  }

  @Override
  public Set<String> monitored() {
    return Set.of(settings.monitor());
  }

  /** Starts from PyTorch's defaults: a factor of 0.1 and a patience of 10. */
  public static final class Builder {
    private final String monitor;
    private final Interval interval;
    private @Nullable Boolean maximize;
    private double factor = 0.1;
    private int patience = 10;
    private double threshold = 1e-4;
    private int cooldown;
    private double floor;

    Builder(String monitor, Interval interval) {
      this.monitor = monitor;
      this.interval = interval;
    }

    /**
     * By default the direction is that of the trainer's metric. Without one, higher is better for
     * names like those of the built-in scores, such as {@code val_auc}.
     */
    public Builder maximize(boolean maximize) {
      this.maximize = maximize;
      return this;
    }

    public Builder factor(double factor) {
      this.factor = Require.belowOne("factor", factor);
      return this;
    }

    /** How many looks without improvement are tolerated. */
    public Builder patience(int patience) {
      this.patience = (int) Require.atLeast("patience", patience, 0);
      return this;
    }

    /** The share of the best value by which a new one must beat it. */
    public Builder threshold(double threshold) {
      this.threshold = Require.notNegative("threshold", threshold);
      return this;
    }

    /** How many looks after a reduction are not counted. */
    public Builder cooldown(int cooldown) {
      this.cooldown = (int) Require.atLeast("cooldown", cooldown, 0);
      return this;
    }

    /** The least share of the rate that remains. */
    public Builder floor(double floor) {
      this.floor = Require.fraction("floor", floor);
      return this;
    }

    public Plateau build() {
      Settings settings =
          new Settings(monitor, interval, maximize, factor, patience, threshold, cooldown, floor);
      return new Plateau(
          settings, MetricNames.higherIsBetter(monitor), 1, Double.POSITIVE_INFINITY, 0, 0);
    }
  }
}
