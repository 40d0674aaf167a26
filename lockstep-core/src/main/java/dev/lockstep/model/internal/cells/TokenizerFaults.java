package dev.lockstep.model.internal.cells;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;

/**
 * The known faults of a {@code tokenizer.json} on which the native library panics, which would end
 * the JVM.
 */
final class TokenizerFaults {
  static final String PROBLEM = "tokenizer.json is no tokenizer";

  /** A lookup may add any byte to a place in the trie, whose units have 4 bytes. */
  private static final int LEAST_TRIE_BYTES = 256 * 4;

  private TokenizerFaults() {}

  static void refuse(String json) {
    JsonNode root;
    try {
      // The library takes a token that is listed twice.
      root =
          Json.MAPPER.reader().without(StreamReadFeature.STRICT_DUPLICATE_DETECTION).readTree(json);
    } catch (JsonProcessingException e) {
      throw new BadInputException(PROBLEM + ": " + e.getOriginalMessage(), e);
    }
    checkNormalizer(root.path("normalizer"));
    checkProcessor(root.path("post_processor"));
    checkMerges(root.path("model"));
  }

  private static void checkNormalizer(JsonNode normalizer) {
    normalizer.path("normalizers").forEach(TokenizerFaults::checkNormalizer);
    if (normalizer.path("type").asText().equals("Precompiled")) {
      require(
          isCharsMap(normalizer.path("precompiled_charsmap").asText()),
          "its precompiled_charsmap is damaged");
    }
  }

  /** In Base64: the length of a trie, the trie, and then text. */
  private static boolean isCharsMap(String packed) {
    try {
      ByteBuffer bytes =
          ByteBuffer.wrap(Base64.getDecoder().decode(packed)).order(ByteOrder.LITTLE_ENDIAN);
      int trie = bytes.remaining() < Integer.BYTES ? 0 : bytes.getInt();
      if (trie < LEAST_TRIE_BYTES || trie > bytes.remaining()) {
        return false;
      }
      UTF_8.newDecoder().decode(bytes.position(Integer.BYTES + trie));
      return true;
    } catch (IllegalArgumentException | CharacterCodingException e) {
      return false;
    }
  }

  private static void checkProcessor(JsonNode processor) {
    processor.path("processors").forEach(TokenizerFaults::checkProcessor);
    for (JsonNode piece : processor.path("single")) {
      require(
          !piece.at("/Sequence/id").asText().equals("B"), "its template for one text has a second");
      JsonNode token = piece.at("/SpecialToken/id");
      require(
          token.isMissingNode() || processor.path("special_tokens").has(token.asText()),
          "its template has " + Spelling.quote(token.asText()) + ", which its special_tokens lack");
    }
  }

  private static void checkMerges(JsonNode model) {
    String prefix = model.path("continuing_subword_prefix").asText("");
    for (JsonNode merge : model.path("merges")) {
      String pair = merge.asText();
      String second =
          merge.isArray() ? merge.path(1).asText() : pair.substring(pair.indexOf(' ') + 1);
      require(
          second.startsWith(prefix) || pair.startsWith("#version"),
          "a merge lacks its continuing_subword_prefix");
    }
  }

  private static void require(boolean holds, String fault) {
    Require.that(holds, PROBLEM + ": " + fault);
  }
}
