package dev.lockstep.jobs.internal.survey;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.split.SplitSection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Where a split has put a label's classes. Times and groups take no account of them, and a rare
 * class has too few rows for all folds.
 *
 * @param parts by class, a bit for each part of the {@link Split} that has rows of it
 */
public record ClassParts(String label, Map<String, Long> parts) {
  /** Returns the warnings, and throws if a model would have just one class to train on. */
  List<Notice> check(SplitSection split) {
    if (parts.size() < 2) {
      return List.of();
    }
    boolean folded = split.folds() > 0;
    String name = Spelling.quote(label);
    List<String> uniform = new ArrayList<>();
    for (int part :
        folded ? IntStream.range(0, split.folds()).toArray() : new int[] {Split.HELD_OUT}) {
      List<String> trained = classesIn(~(1L << part));
      if (trained.size() == 1) {
        throw new BadInputException(
            "%s leaves only the class %s of %s to train on, since all other classes' rows are %s. %s"
                .formatted(
                    folded ? "train.folds" : "data.split",
                    Spelling.quote(trained.get(0)),
                    name,
                    folded ? "in fold " + (part + 1) : "held out",
                    split.column().isPresent()
                        ? "Change or remove data.split."
                        : "It needs two classes of two rows or more."));
      } else if (classesIn(1L << part).size() == 1) {
        uniform.add(String.valueOf(part + 1));
      }
    }
    if (uniform.isEmpty()) {
      return List.of();
    }
    String rows =
        folded
            ? "the rows of %s %s are all of one class of %s"
                .formatted(
                    uniform.size() == 1 ? "fold" : "each of the folds",
                    Spelling.list(uniform),
                    name)
            : "the rows that data.split holds out are all of the class %s of %s"
                .formatted(Spelling.quote(classesIn(1L << Split.HELD_OUT).get(0)), name);
    return List.of(
        Notice.warning(
            rows
                + ", so they have no AUC, and say little of the model. "
                + (folded
                    ? "Lower train.folds."
                    : "Raise data.validation, or change data.split.")));
  }

  private List<String> classesIn(long wanted) {
    return parts.keySet().stream()
        .filter(each -> (parts.getOrDefault(each, 0L) & wanted) != 0)
        .toList();
  }
}
