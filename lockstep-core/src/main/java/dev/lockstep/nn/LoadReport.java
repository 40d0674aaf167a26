package dev.lockstep.nn;

import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a {@link PartialLoad} took over, and what it left out. The parameters and buffers that were
 * not loaded keep the values that they had. Names are the model's, or would be after renaming.
 *
 * @param loaded for each name that was loaded, the name that it had among the given tensors
 * @param missing the model has these, and they were not given
 * @param unexpected these were given, and the model has no place for them
 * @param mismatched these were given in another shape
 * @param excluded these match a pattern to leave out
 */
public record LoadReport(
    Map<String, String> loaded,
    List<String> missing,
    List<String> unexpected,
    List<Mismatch> mismatched,
    List<String> excluded) {
  /** A tensor whose shape is not the one that the model has under its name. */
  public record Mismatch(String name, List<Long> given, List<Long> expected) {
    @Override
    public String toString() {
      return name + " has the shape " + given + " where the model has " + expected;
    }
  }

  /** In words, all that was left out without being excluded. Empty if the rest fits exactly. */
  public List<String> differences() {
    return Stream.of(
            mismatched.stream().map(Mismatch::toString),
            missing.stream().map(name -> name + " is missing"),
            unexpected.stream().map(name -> "the model has no " + Spelling.quote(name)))
        .flatMap(words -> words)
        .toList();
  }

  /** One line, which names the first few of those that were left out. */
  @Override
  public String toString() {
    return "loaded "
        + Spelling.count(loaded.size(), "tensor")
        + (excluded.isEmpty() ? "" : "; excluded " + Spelling.list(excluded))
        + (differences().isEmpty() ? "" : "; left out, since " + Spelling.list(differences()));
  }
}
