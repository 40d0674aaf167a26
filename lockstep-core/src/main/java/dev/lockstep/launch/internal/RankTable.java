package dev.lockstep.launch.internal;

import dev.lockstep.launch.internal.agent.Frame;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** The processes of one attempt that are running. One thread changes it, and any may look. */
final class RankTable {
  private final RankCommand command;
  private final BiConsumer<FileTransfer, Frame> listener;
  private final Map<Integer, LaunchedRank> running = new ConcurrentSkipListMap<>();
  private final Set<FileTransfer> hosts = new LinkedHashSet<>();

  /** {@code listener} hears of the ranks and the hosts, on the connections' threads. */
  RankTable(RankCommand command, BiConsumer<FileTransfer, Frame> listener) {
    this.command = command;
    this.listener = listener;
  }

  /** Returns them in the order of their ranks. */
  List<LaunchedRank> startAll(List<HostPool.Allocation> allocations) {
    for (HostPool.Allocation allocation : allocations) {
      for (int slot = 0; slot < allocation.ranks(); slot++) {
        start(allocation, HostPool.ranks(allocations), false);
      }
    }
    return all();
  }

  /** Starts one in the host's first free slot, with the first free number. */
  LaunchedRank start(HostPool.Allocation allocation, int size, boolean joins) {
    FileTransfer host = allocation.files();
    int number = firstFree(running.keySet());
    int slot = firstFree(on(host).stream().map(each -> each.localRank).toList());
    LaunchedRank process = new LaunchedRank(number, running.size(), host, slot);
    running.put(number, process);
    if (hosts.add(host)) {
      host.agent.listen(frame -> listener.accept(host, frame));
    }
    host.agent.send(command.order(allocation, number, slot, Math.max(size, number + 1), joins));
    return process;
  }

  /** The one that a frame from this host is about, unless that has ended. */
  Optional<LaunchedRank> find(FileTransfer host, Frame frame) {
    return Optional.ofNullable(running.get(frame.number(0))).filter(each -> each.host.equals(host));
  }

  List<LaunchedRank> all() {
    return List.copyOf(running.values());
  }

  List<LaunchedRank> on(FileTransfer host) {
    return running.values().stream().filter(each -> each.host.equals(host)).toList();
  }

  void remove(LaunchedRank process) {
    running.remove(process.number, process);
  }

  /** To every host that has had one. */
  void sendAll(Frame frame) {
    hosts.forEach(host -> host.agent.send(frame));
  }

  private static int firstFree(Collection<Integer> taken) {
    return IntStream.iterate(0, each -> each + 1)
        .filter(each -> !taken.contains(each))
        .findFirst()
        .orElseThrow();
  }
}
