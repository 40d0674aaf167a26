package dev.lockstep.graph.internal.plan;

import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Sources;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.Views;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** A place in one block of memory for each computed value. Those that never live together share. */
final class MemoryPlan {
  private static final long CACHE_LINE = 64;

  /** A value that is needed from the node {@code first} to the node {@code last}. */
  private static final class Interval {
    final long bytes;
    final int first;
    int last;
    long offset;

    Interval(Value value, int first) {
      bytes = (value.geometry().bytes() + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
      this.first = first;
      last = first;
    }
  }

  private final Map<Value, Interval> intervals = new LinkedHashMap<>();
  private long bytes = CACHE_LINE;

  /**
   * @param results they stay, as do the gradients
   * @param repeatedFrom the nodes from here on may run again, so what they read from before stays
   */
  MemoryPlan(List<FusedNode> nodes, Collection<Value> results, int repeatedFrom) {
    int end = nodes.size();
    for (int at = 0; at < end; at++) {
      FusedNode each = nodes.get(at);
      Op op = each.node().op();
      for (Value operand : each.operands()) {
        Interval read = intervals.get(operand.base());
        if (read != null) {
          boolean stays =
              op instanceof GradientHandover || (at >= repeatedFrom && read.first < repeatedFrom);
          read.last = Math.max(read.last, stays ? end : at);
        }
      }
      boolean given = op instanceof Sources.Input;
      if (given || !(op instanceof Sources.Source || op instanceof Views.View)) {
        for (Value output : each.last().outputs()) {
          intervals.put(output, new Interval(output, given ? 0 : at));
        }
      }
    }
    results.stream()
        .flatMap(result -> Stream.ofNullable(intervals.get(result.base())))
        .forEach(result -> result.last = end);
    place();
  }

  long bytes() {
    return bytes;
  }

  /** Empty for a value whose memory is elsewhere, or that nothing needs. */
  OptionalLong offsetOf(Value value) {
    Interval interval = intervals.get(value);
    return interval == null ? OptionalLong.empty() : OptionalLong.of(interval.offset);
  }

  /** The largest first, each in the lowest gap that it fits. */
  private void place() {
    List<Interval> bySize = new ArrayList<>(intervals.values());
    bySize.sort(Comparator.comparingLong(each -> -each.bytes));
    List<Interval> byOffset = new ArrayList<>();
    for (Interval next : bySize) {
      int index = 0;
      for (;
          index < byOffset.size() && byOffset.get(index).offset < next.offset + next.bytes;
          index++) {
        Interval other = byOffset.get(index);
        if (other.first <= next.last && next.first <= other.last) {
          next.offset = Math.max(next.offset, other.offset + other.bytes);
        }
      }
      while (index > 0 && byOffset.get(index - 1).offset > next.offset) {
        index--;
      }
      byOffset.add(index, next);
      bytes = Math.max(bytes, next.offset + next.bytes);
    }
  }
}
