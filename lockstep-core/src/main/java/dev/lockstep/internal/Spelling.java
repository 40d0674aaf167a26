package dev.lockstep.internal;

import dev.lockstep.internal.text.ControlCharacters;
import java.util.Collection;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Words the parts of messages that show a user's names and values. */
public final class Spelling {
  private static final int MOST_LISTED = 20;

  private Spelling() {}

  /** Names the nearest known word if one is near, and otherwise lists the known ones. */
  public static String hint(String word, Collection<String> known) {
    return nearest(word, known)
        .map(best -> "Did you mean " + quote(best) + "?")
        .orElse(known.isEmpty() ? "There are none here." : "Known: " + list(known) + ".");
  }

  static Optional<String> nearest(String word, Collection<String> known) {
    String lower = word.toLowerCase(Locale.ROOT);
    LevenshteinDistance near = new LevenshteinDistance(Math.min(4, Math.max(2, word.length() / 3)));
    String best = null;
    int least = Integer.MAX_VALUE;
    for (String candidate : known) {
      int distance = near.apply(lower, candidate.toLowerCase(Locale.ROOT));
      if (distance >= 0 && distance < least && distance < candidate.length()) {
        best = candidate;
        least = distance;
      }
    }
    return Optional.ofNullable(best);
  }

  /** The first few words, separated by commas. */
  public static String list(Collection<String> words) {
    String first = words.stream().limit(MOST_LISTED).collect(Collectors.joining(", "));
    String more =
        words.size() > MOST_LISTED ? " and " + (words.size() - MOST_LISTED) + " more" : "";
    return ControlCharacters.escapeAll(first) + more;
  }

  /** Such as "1 row" or "1,200 rows". */
  public static String count(long number, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }

  public static String quote(String text) {
    return '"' + printable(text) + '"';
  }

  /** A user's text, cut short and free of characters that would drive a terminal. */
  public static String printable(String text) {
    String shown = text.length() > 80 ? text.substring(0, 77) + "..." : text;
    return ControlCharacters.escapeAll(shown);
  }
}
