package dev.lockstep.launch.internal;

import dev.lockstep.internal.Notice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Holds the processes of an elastic job to what its hosts can run now. */
final class Capacity {
  private final HostPool pool;
  private final RankTable table;
  private final Restarts restarts;
  private final List<Notice> news = new ArrayList<>();

  /** By host, the slots that are to stay empty. */
  private final Map<FileTransfer, Integer> closed = new HashMap<>();

  Capacity(HostPool pool, RankTable table, Restarts restarts) {
    this.pool = pool;
    this.table = table;
    this.restarts = restarts;
  }

  /** A process in the place of one that was lost counts as a restart. */
  void vacate(LaunchedRank lost) {
    if (!lost.host.agent.isLost() && !restarts.take()) {
      close(lost);
      news.add(
          Notice.info(
              "the job has no restart left, so no process takes the place of the lost one"));
    }
  }

  /** For a process in whose place another would do no better. */
  void close(LaunchedRank process) {
    closed.merge(process.host, 1, Integer::sum);
  }

  /** Starts a process in every free slot, and returns those. */
  List<LaunchedRank> fill() {
    List<HostPool.Allocation> allocations = pool.allocations();
    List<LaunchedRank> started = new ArrayList<>();
    for (HostPool.Allocation allocation : allocations) {
      int slots = allocation.ranks() - closed.getOrDefault(allocation.files(), 0);
      for (int free = slots - table.on(allocation.files()).size(); free > 0; free--) {
        news.add(
            Notice.info(
                "starting a process on "
                    + allocation.agent().host.name()
                    + ", to join the others"));
        started.add(table.start(allocation, HostPool.ranks(allocations), true));
      }
    }
    return started;
  }

  /** What it has done since the last call, for the user. */
  List<Notice> takeNews() {
    List<Notice> untold = List.copyOf(news);
    news.clear();
    return untold;
  }

  /** Those of these that their hosts have no slot for any more; of a host's, the last. */
  List<LaunchedRank> surplus(List<LaunchedRank> processes) {
    Map<FileTransfer, Integer> slots = new HashMap<>();
    pool.allocations().forEach(allocation -> slots.put(allocation.files(), allocation.ranks()));
    List<LaunchedRank> surplus = new ArrayList<>();
    for (LaunchedRank process : processes) {
      if (slots.merge(process.host, -1, Integer::sum) < 0 && !process.host.agent.isLost()) {
        surplus.add(process);
      }
    }
    return surplus;
  }
}
