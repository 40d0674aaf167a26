package dev.lockstep.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Compares two descriptions of a run, each a map from a name to a value. */
public final class SettingsDiff {
  private static final int MOST_SHOWN = 5;
  private static final int CONTEXT = 25;

  private SettingsDiff() {}

  /** Such as "batch_size is 64 here but 32 there"; empty if they are the same. */
  public static Optional<String> difference(
      Map<String, String> first,
      String firstPlace,
      Map<String, String> second,
      String secondPlace) {
    List<String> lines = new ArrayList<>();
    for (String name :
        Stream.concat(first.keySet().stream(), second.keySet().stream()).distinct().toList()) {
      if (!Objects.equals(first.get(name), second.get(name))) {
        String one = first.getOrDefault(name, "absent");
        String other = second.getOrDefault(name, "absent");
        String here = Spelling.printable(name) + " is " + shown(one, other) + " " + firstPlace;
        lines.add(here + " but " + shown(other, one) + " " + secondPlace);
      }
    }
    String more = lines.size() > MOST_SHOWN ? "; and " + (lines.size() - MOST_SHOWN) + " more" : "";
    return lines.isEmpty()
        ? Optional.empty()
        : Optional.of(lines.stream().limit(MOST_SHOWN).collect(Collectors.joining("; ", "", more)));
  }

  /** Of a long value, the part where it starts to differ. */
  private static String shown(String value, String other) {
    int same = Arrays.mismatch(value.toCharArray(), other.toCharArray());
    return Spelling.printable(same > 2 * CONTEXT ? "..." + value.substring(same - CONTEXT) : value);
  }
}
