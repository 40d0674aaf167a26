package dev.lockstep.model.internal.cells;

import java.text.Normalizer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The words, pairs of words and runs of characters in a text, each hashed to a bucket. Saved models
 * depend on every detail, which {@code docs/text.md} describes.
 */
public final class NGrams {
  private static final int BITS = 20;

  /**
   * The buckets below this are those of words and their pairs, and the rest those of characters.
   */
  public static final int FIRST_OF_CHARACTERS = 1 << BITS;

  private static final int SHORTEST_RUN = 2;
  private static final int LONGEST_RUN = 5;

  /** Past this a word goes on as another, since some scripts have no spaces. */
  private static final int LONGEST_WORD = 32;

  /** For each word that may be read. */
  private static final int MOST_CHARACTERS = 64;

  /** Sorting a run of accents takes the square of its length. Two kana marks become accents. */
  private static final Pattern MANY_MARKS =
      Pattern.compile("([\\p{M}\\uFF9E\\uFF9F]{30})[\\p{M}\\uFF9E\\uFF9F]++");

  private static final int EDGE = ' ';
  private static final long FNV_BASIS = 0xcbf29ce484222325L;
  private static final long FNV_PRIME = 0x100000001b3L;
  private static final long GOLDEN = 0x9E3779B97F4A7C15L;

  /** No character below this is of a script that has no spaces. */
  private static final int FIRST_UNSPACED = 0xE00;

  private static final Set<Character.UnicodeScript> SYLLABIC =
      EnumSet.of(
          Character.UnicodeScript.HAN,
          Character.UnicodeScript.HIRAGANA,
          Character.UnicodeScript.KATAKANA);
  private static final Set<Character.UnicodeScript> UNSPACED =
      EnumSet.of(
          Character.UnicodeScript.THAI,
          Character.UnicodeScript.LAO,
          Character.UnicodeScript.KHMER,
          Character.UnicodeScript.MYANMAR);

  private int[] buckets = new int[256];
  private int size;
  private boolean cut;

  /** Of the first {@code mostWords}, where a mark of punctuation or a symbol is a word too. */
  public NGrams(String text, int mostWords) {
    int read = (int) Math.min(text.length(), (long) MOST_CHARACTERS * mostWords);
    cut = read < text.length();
    String bounded = MANY_MARKS.matcher(text.substring(0, read)).replaceAll("$1");
    String plain = Normalizer.normalize(bounded, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
    int[] word = new int[LONGEST_WORD + 2];
    long previous = 0;
    for (int at = skipBlanks(plain, 0), words = 0;
        at < plain.length();
        at = skipBlanks(plain, at)) {
      if (words++ == mostWords) {
        cut = true;
        break;
      }
      int length = 0;
      word[length++] = EDGE;
      do {
        word[length] = plain.codePointAt(at);
        at += Character.charCount(word[length++]);
      } while (at < plain.length()
          && length <= LONGEST_WORD
          && goesOn(word[1], plain.codePointAt(at)));
      word[length++] = EDGE;
      long own = hash(FNV_BASIS, word, length);
      add(own, 0);
      if (words > 1) {
        add(hash(previous, word, length), 0);
      }
      previous = own;
      if (isSpelt(word[1])) {
        addRuns(word, length);
      }
    }
  }

  /** About how many words a reader would count, up to {@code most}. */
  public static int words(String text, int most) {
    double words = 0;
    boolean counted = false;
    for (int at = 0; at < text.length() && words < most; at++) {
      char c = text.charAt(at);
      Character.UnicodeScript script = c < FIRST_UNSPACED ? null : Character.UnicodeScript.of(c);
      if (SYLLABIC.contains(script) || UNSPACED.contains(script)) {
        words += SYLLABIC.contains(script) ? 0.5 : 0.25;
      } else if (Character.isLetter(c) && !counted) {
        words++;
        counted = true;
      }
      counted &= !isBlank(c);
    }
    return (int) words;
  }

  /** Rising, and each once. */
  public int[] buckets() {
    int[] sorted = Arrays.copyOf(buckets, size);
    Arrays.sort(sorted);
    int distinct = 0;
    for (int bucket : sorted) {
      if (distinct == 0 || sorted[distinct - 1] != bucket) {
        sorted[distinct++] = bucket;
      }
    }
    return Arrays.copyOf(sorted, distinct);
  }

  /** Whether the text has more words. */
  public boolean isCut() {
    return cut;
  }

  private void addRuns(int[] word, int length) {
    for (int start = 0; start < length; start++) {
      long hash = FNV_BASIS;
      for (int run = 1; run <= LONGEST_RUN && start + run <= length; run++) {
        hash = (hash ^ word[start + run - 1]) * FNV_PRIME;
        if (run >= SHORTEST_RUN) {
          add(hash, FIRST_OF_CHARACTERS);
        }
      }
    }
  }

  private void add(long hash, int first) {
    if (size == buckets.length) {
      buckets = Arrays.copyOf(buckets, 2 * size);
    }
    buckets[size++] = first + (int) ((hash * GOLDEN) >>> (Long.SIZE - BITS));
  }

  private static long hash(long start, int[] word, int length) {
    long hash = start;
    for (int i = 0; i < length; i++) {
      hash = (hash ^ word[i]) * FNV_PRIME;
    }
    return hash;
  }

  private static int skipBlanks(String text, int from) {
    int at = from;
    while (at < text.length() && isBlank(text.charAt(at))) {
      at++;
    }
    return at;
  }

  private static boolean isBlank(char c) {
    return Character.isSpaceChar(c)
        || Character.isISOControl(c)
        || Character.getType(c) == Character.FORMAT;
  }

  /** Accents and vowel signs stay with whatever they follow. */
  private static boolean goesOn(int first, int next) {
    int type = Character.getType(next);
    return type == Character.NON_SPACING_MARK
        || type == Character.COMBINING_SPACING_MARK
        || (isSpelt(first) && isSpelt(next));
  }

  /** Whether it makes a word together with its neighbours. */
  private static boolean isSpelt(int c) {
    return Character.isLetterOrDigit(c)
        && (c < FIRST_UNSPACED || !SYLLABIC.contains(Character.UnicodeScript.of(c)));
  }
}
