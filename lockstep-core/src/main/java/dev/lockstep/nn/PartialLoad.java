package dev.lockstep.nn;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.NamePattern;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which of another model's weights to take over: those whose names and shapes fit. Immutable.
 *
 * <pre>{@code
 * LoadReport report =
 *     model.loadState(state, PartialLoad.allThatFit().rename("backbone", "encoder").exclude("head"));
 * }</pre>
 */
public final class PartialLoad {
  private static final PartialLoad ALL = new PartialLoad(List.of(), Map.of());

  private final List<NamePattern> exclusions;
  private final Map<String, String> prefixes;

  private PartialLoad(List<NamePattern> exclusions, Map<String, String> prefixes) {
    this.exclusions = exclusions;
    this.prefixes = prefixes;
  }

  public static PartialLoad allThatFit() {
    return ALL;
  }

  /**
   * Leaves out what these patterns match, after renaming. A {@code *} stands for any characters,
   * and a module's name for all beneath it. A pattern that matches nothing is an error.
   */
  public PartialLoad exclude(String... patterns) {
    return new PartialLoad(
        Stream.concat(exclusions.stream(), Arrays.stream(patterns).map(NamePattern::of)).toList(),
        prefixes);
  }

  /**
   * Takes the given tensor {@code from}, or all beneath that module, as the model's {@code to}. The
   * empty name is the whole model. The longest prefix applies, and a renamed tensor displaces one
   * that was given under its new name. A prefix that no tensor has is an error.
   */
  public PartialLoad rename(String from, String to) {
    Map<String, String> more = new TreeMap<>(prefixes);
    more.put(from, to);
    return new PartialLoad(exclusions, more);
  }

  /**
   * The report of a load, from the names and shapes alone. It throws if nothing would be loaded.
   *
   * @param given the shapes of the tensors to load
   * @param own those of the model's parameters and buffers
   * @param parameters the model's. A tied one that is loaded under one name is loaded under all.
   */
  public LoadReport plan(
      Map<String, long[]> given, Map<String, long[]> own, Map<String, Parameter> parameters) {
    List<String> unexpected = new ArrayList<>();
    Map<String, String> sources = renamed(given.keySet(), unexpected);
    Set<String> names = new LinkedHashSet<>(own.keySet());
    names.addAll(sources.keySet());
    for (NamePattern pattern : exclusions) {
      String text = pattern.toString();
      Require.that(
          names.stream().anyMatch(pattern::matches),
          "there is no " + Spelling.quote(text) + " to exclude. " + Spelling.hint(text, names));
    }

    Map<Parameter, String> filled = new HashMap<>();
    for (String name : own.keySet()) {
      String source = sources.get(name);
      if (parameters.containsKey(name)
          && source != null
          && !excludes(name)
          && Arrays.equals(given.get(source), own.get(name))) {
        filled.put(parameters.get(name), source);
      }
    }
    Map<String, String> loaded = new LinkedHashMap<>();
    List<String> missing = new ArrayList<>();
    List<LoadReport.Mismatch> mismatched = new ArrayList<>();
    List<String> excluded = new ArrayList<>();
    for (String name : names) {
      String source = sources.get(name);
      String tiedSource = filled.get(parameters.get(name));
      if (tiedSource != null && (source == null || excludes(name))) {
        loaded.put(name, tiedSource);
      } else if (excludes(name)) {
        excluded.add(name);
      } else if (source == null) {
        missing.add(name);
      } else if (!own.containsKey(name)) {
        unexpected.add(name);
      } else if (Arrays.equals(given.get(source), own.get(name))) {
        loaded.put(name, source);
      } else {
        mismatched.add(new LoadReport.Mismatch(name, shape(given, source), shape(own, name)));
      }
    }
    LoadReport report =
        new LoadReport(
            Collections.unmodifiableMap(loaded),
            List.copyOf(missing),
            List.copyOf(unexpected),
            List.copyOf(mismatched),
            List.copyOf(excluded));
    String why =
        report.differences().isEmpty() ? "all are excluded" : Spelling.list(report.differences());
    Require.that(!loaded.isEmpty() || names.isEmpty(), "none of the weights can be loaded: " + why);
    return report;
  }

  private boolean excludes(String name) {
    return exclusions.stream().anyMatch(pattern -> pattern.matches(name));
  }

  /** The given names by their new ones. Those that lose their place go to {@code displaced}. */
  private Map<String, String> renamed(Set<String> given, List<String> displaced) {
    for (String from : prefixes.keySet()) {
      Require.that(
          given.stream().anyMatch(name -> isBeneath(name, from)),
          "there is no " + Spelling.quote(from) + " to rename. " + Spelling.hint(from, given));
    }
    Map<String, String> sources = new LinkedHashMap<>();
    List<String> unchanged = new ArrayList<>();
    for (String name : given) {
      Optional<String> from =
          prefixes.keySet().stream()
              .filter(prefix -> isBeneath(name, prefix))
              .max(Comparator.comparingInt(String::length));
      if (from.isEmpty()) {
        unchanged.add(name);
        continue;
      }
      String moved = moved(name, from.get());
      String other = sources.put(moved, name);
      Require.that(other == null, "both " + other + " and " + name + " are renamed to " + moved);
    }
    for (String name : unchanged) {
      if (sources.putIfAbsent(name, name) != null) {
        displaced.add(name);
      }
    }
    return sources;
  }

  private String moved(String name, String from) {
    String rest =
        from.isEmpty() ? name : name.substring(Math.min(name.length(), from.length() + 1));
    return Stream.of(requireNonNull(prefixes.get(from)), rest)
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining("."));
  }

  private static boolean isBeneath(String name, String prefix) {
    return prefix.isEmpty() || (name + ".").startsWith(prefix + ".");
  }

  private static List<Long> shape(Map<String, long[]> shapes, String name) {
    return Arrays.stream(requireNonNull(shapes.get(name))).boxed().toList();
  }
}
