package dev.lockstep.model.internal.cells;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.huggingface.tokenizers.jni.TokenizersLibrary;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.internal.loading.TokenizersNatives;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.LongSupplier;

/**
 * Hugging Face's tokenizer for a {@code tokenizer.json}. Any number of threads may use it.
 *
 * <p>It calls the native library of DJL's jar directly. DJL's own classes would report each new
 * tokenizer to a cloud service, and may download a library, whatever this program sets.
 */
public final class Tokenizer {
  /** A token of ordinary text is far shorter, so more of a huge cell need not be read. */
  private static final int MOST_CHARACTERS_OF_TOKEN = 64;

  private static final Cleaner CLEANER = Cleaner.create();

  /** The ids of a text, with its special tokens, and whether the text had more. */
  public static final class Tokens {
    public final int[] ids;
    public final boolean cut;

    private Tokens(int[] ids, boolean cut) {
      this.ids = ids;
      this.cut = cut;
    }
  }

  private final long handle;
  private final int maxLength;

  /**
   * {@code maxLength} counts the special tokens too. The file's own truncation and padding are
   * ignored.
   */
  public Tokenizer(String json, int maxLength) {
    TokenizerFaults.refuse(json);
    TokenizersNatives.load(TokenizersLibrary.class);
    this.maxLength = maxLength;
    long made =
        guarded(
            TokenizerFaults.PROBLEM, () -> TokenizersLibrary.LIB.createTokenizerFromString(json));
    handle = made;
    CLEANER.register(this, () -> TokenizersLibrary.LIB.deleteTokenizer(made));
    TokenizersLibrary.LIB.disablePadding(handle);
    TokenizersLibrary.LIB.disableTruncation(handle);
    Tokens none = encode("");
    Require.that(
        !none.cut && none.ids.length < maxLength,
        "max_length is " + maxLength + ", which leaves no room beside the special tokens");
  }

  public Tokens encode(String text) {
    int most = maxLength * MOST_CHARACTERS_OF_TOKEN;
    // The library takes no half of a surrogate pair, which this turns into a question mark.
    String read =
        new String(text.substring(0, Math.min(most, text.length())).getBytes(UTF_8), UTF_8);
    try {
      long encoding =
          guarded(
              "tokenizer.json cannot encode a text",
              () -> TokenizersLibrary.LIB.encode(handle, read, true));
      long[] ids = TokenizersLibrary.LIB.getTokenIds(encoding);
      long[] added =
          ids.length > maxLength
              ? TokenizersLibrary.LIB.getSpecialTokenMask(encoding)
              : new long[0];
      TokenizersLibrary.LIB.deleteEncoding(encoding);
      return new Tokens(truncated(ids, added), ids.length > maxLength || text.length() > most);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Drops the text's last tokens, and keeps those that were {@code added} after it. */
  private int[] truncated(long[] ids, long[] added) {
    int closing = 0;
    while (closing < added.length && added[added.length - 1 - closing] != 0) {
      closing++;
    }
    int[] kept = new int[Math.min(ids.length, maxLength)];
    for (int i = 0; i < kept.length; i++) {
      kept[i] = (int) ids[i < kept.length - closing ? i : i + ids.length - kept.length];
    }
    return kept;
  }

  private static long guarded(String problem, LongSupplier call) {
    try {
      return call.getAsLong();
    } catch (RuntimeException e) {
      throw new BadInputException(problem + ": " + e.getMessage(), e);
    }
  }
}
