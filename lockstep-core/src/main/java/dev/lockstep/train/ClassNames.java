package dev.lockstep.train;

import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * The classes that a model's outputs stand for, where its data names them. The first training data
 * decides their numbers, and all later data is matched to them by name.
 */
final class ClassNames {
  static final String PURPOSE = "the classes of a partitioned dataset";

  private final List<String> inherited;
  private volatile List<String> names = List.of();

  /** {@code inherited} are those of the first weights, or none. */
  ClassNames(List<String> inherited) {
    this.inherited = inherited;
  }

  List<String> names() {
    return names;
  }

  /**
   * Data with other classes keeps its own numbers, since a loop may read it for another purpose.
   *
   * @param gather gives every rank's packet
   */
  Dataset forTraining(Dataset data, Function<Packet, List<Packet.Reader>> gather) {
    List<String> own = data.isPartition() ? ofAllRanks(data, gather) : data.classes();
    if (names.isEmpty()) {
      names = Set.copyOf(inherited).containsAll(own) ? inherited : own;
    }
    return data.withClasses(Set.copyOf(names).containsAll(own) ? names : own);
  }

  Dataset forScoring(Dataset data) {
    return names.isEmpty() ? data : data.withClasses(names);
  }

  /** A rank's part may lack some. */
  private static List<String> ofAllRanks(
      Dataset data, Function<Packet, List<Packet.Reader>> gather) {
    Set<List<String>> lists = new HashSet<>();
    for (Packet.Reader theirs : gather.apply(new Packet().put(data.classes()))) {
      lists.add(theirs.texts());
    }
    lists.remove(List.<String>of());
    return lists.size() == 1
        ? lists.iterator().next()
        : lists.stream().flatMap(List::stream).distinct().sorted().toList();
  }
}
