package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.plan.GraphPlan;
import dev.lockstep.graph.internal.plan.Workspace;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.BitSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A model's latest plans, which share one workspace. */
final class PlanCache implements AutoCloseable {
  /** Enough for training, a short batch and every size of inference. */
  private static final int LEAST_PLANS = 16;

  /** Further plans are kept only while all have no more than these, which take 300 kB each. */
  private static final int MOST_KERNELS = 200;

  /** Either a plan, or why there is none. */
  record Outcome(Planner.@Nullable Planned planned, String obstacle) {
    private boolean isStale() {
      return planned != null && !planned.plan().isCurrent();
    }

    private int size() {
      return planned == null ? 1 : 1 + planned.plan().compiledKernels();
    }
  }

  private final List<ModuleState> modules;
  private final List<ParameterState> parameters;
  private final Workspace workspace = new Workspace();

  /** The one that was used longest ago comes first. */
  private final Map<List<Object>, Outcome> plans = new LinkedHashMap<>(LEAST_PLANS, 0.75f, true);

  PlanCache(ModuleState model) {
    modules = List.copyOf(model.modules().values());
    parameters = List.copyOf(model.parameters().values());
  }

  boolean isAnyTraining() {
    for (ModuleState module : modules) {
      if (Modes.isTraining(module)) {
        return true;
      }
    }
    return false;
  }

  /**
   * For such a batch, and for the model's modes, frozen weights, threads and peers as they are now.
   */
  Outcome find(Object batch, Function<Workspace, Planner.Planned> plan) {
    BitSet switches = new BitSet();
    for (int i = 0; i < modules.size(); i++) {
      switches.set(i, Modes.isTraining(modules.get(i)));
    }
    for (int i = 0; i < parameters.size(); i++) {
      switches.set(modules.size() + i, parameters.get(i).isFrozen());
    }
    boolean alone = ThreadContext.current().sumOverWorkers == null;
    List<Object> key = List.of(batch, switches, Libtorch.threads(), alone);
    Outcome outcome = plans.get(key);
    if (outcome == null || outcome.isStale()) {
      try {
        outcome = new Outcome(plan.apply(workspace), "");
      } catch (Undescribed e) {
        outcome = new Outcome(null, String.valueOf(e.getMessage()));
      }
      drop(each -> each.isStale() || isFull());
      plans.put(key, outcome);
    }
    return outcome;
  }

  @Override
  public void close() {
    drop(outcome -> true);
    workspace.close();
  }

  private boolean isFull() {
    return plans.size() >= LEAST_PLANS
        && plans.values().stream().mapToInt(Outcome::size).sum() > MOST_KERNELS;
  }

  private void drop(Predicate<Outcome> which) {
    for (Iterator<Outcome> all = plans.values().iterator(); all.hasNext(); ) {
      Outcome each = all.next();
      if (which.test(each)) {
        all.remove();
        Optional.ofNullable(each.planned()).map(Planner.Planned::plan).ifPresent(GraphPlan::close);
      }
    }
  }
}
