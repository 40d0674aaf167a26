package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Share;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * The CPUs that a process may use, by NUMA node and physical core, and their division among ranks.
 */
public final class Topology {
  /** Each node's cores, each with its hardware threads. */
  private final List<List<List<Integer>>> nodes;

  private Topology(List<List<List<Integer>>> nodes) {
    this.nodes = nodes;
  }

  /**
   * Reads Linux's {@code /sys} under {@code root}. A CPU that it omits counts as a core of node 0.
   */
  static Topology of(List<Integer> allowed, Path root) {
    Path system = root.resolve("sys/devices/system");
    Map<Integer, Integer> nodeOf = new HashMap<>();
    for (int node : parse(Cores.read(system.resolve("node/online")))) {
      parse(Cores.read(system.resolve("node/node" + node + "/cpulist")))
          .forEach(cpu -> nodeOf.put(cpu, node));
    }
    Map<Integer, Map<Integer, List<Integer>>> tree = new TreeMap<>();
    for (int cpu : allowed) {
      List<Integer> siblings =
          parse(Cores.read(system.resolve("cpu/cpu" + cpu + "/topology/thread_siblings_list")));
      tree.computeIfAbsent(nodeOf.getOrDefault(cpu, 0), node -> new TreeMap<>())
          .computeIfAbsent(siblings.isEmpty() ? cpu : siblings.get(0), core -> new ArrayList<>())
          .add(cpu);
    }
    return new Topology(tree.values().stream().map(cores -> List.copyOf(cores.values())).toList());
  }

  /** Expands a list such as {@code 0-3,8}. */
  static List<Integer> parse(String list) {
    List<Integer> cpus = new ArrayList<>();
    for (Matcher range = Pattern.compile("(\\d+)(?:-(\\d+))?").matcher(list); range.find(); ) {
      int last = Integer.parseInt(range.group(range.group(2) == null ? 1 : 2));
      IntStream.rangeClosed(Integer.parseInt(range.group(1)), last).forEach(cpus::add);
    }
    return cpus;
  }

  /**
   * The CPUs of one of several ranks. All are given out. Ranks share a physical core only if they
   * outnumber the cores, and span nodes only if the nodes outnumber them.
   */
  List<Integer> share(int index, int ranks) {
    List<List<Integer>> cores = nodes.stream().flatMap(List::stream).toList();
    List<Integer> cpus = flat(cores);
    if (ranks > cpus.size()) {
      return cpus;
    } else if (ranks > cores.size()) {
      return part(cpus, index, ranks);
    } else if (ranks <= nodes.size()) {
      return flat(flat(part(nodes, index, ranks)));
    }
    int[] perNode = ranksPerNode(ranks);
    int node = 0;
    int place = index;
    while (place >= perNode[node]) {
      place -= perNode[node++];
    }
    return flat(part(nodes.get(node), place, perNode[node]));
  }

  /** One for each, and every further rank to the node whose ranks then have the most cores. */
  private int[] ranksPerNode(int ranks) {
    int[] counts = new int[nodes.size()];
    Arrays.fill(counts, 1);
    Comparator<Integer> byCores =
        Comparator.comparingDouble(node -> nodes.get(node).size() / (counts[node] + 1.0));
    for (int given = counts.length; given < ranks; given++) {
      counts[IntStream.range(0, counts.length).boxed().max(byCores).orElseThrow()]++;
    }
    return counts;
  }

  private static <T> List<T> part(List<T> all, int index, int parts) {
    Share share = Share.of(all.size(), index, parts);
    return all.subList((int) share.start(), (int) share.end());
  }

  private static <T> List<T> flat(List<List<T>> lists) {
    return lists.stream().flatMap(List::stream).toList();
  }
}
