package dev.lockstep.model.internal.columns;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Setting;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * The text files of a Hugging Face folder. A column carries them, so that they go wherever it does:
 * into checkpoints, the saved model, and other processes.
 *
 * @param packed by name, each file's gzip in Base64
 */
public record EncoderFiles(Map<String, String> packed) {
  public static final String CONFIG = "config.json";
  public static final String TOKENIZER = "tokenizer.json";
  public static final String TOKENIZER_CONFIG = "tokenizer_config.json";

  /** All that are kept. Lockstep itself needs the first two. */
  public static final List<String> NAMES =
      List.of(CONFIG, TOKENIZER, TOKENIZER_CONFIG, "special_tokens_map.json");

  public static EncoderFiles of(Map<String, String> texts) {
    Map<String, String> packed = new LinkedHashMap<>();
    texts.forEach((name, text) -> packed.put(name, pack(text)));
    return new EncoderFiles(packed);
  }

  static EncoderFiles fromJson(Setting json) {
    Map<String, String> packed = new LinkedHashMap<>();
    NAMES.stream()
        .filter(name -> json.has(name) || NAMES.indexOf(name) < 2)
        .forEach(name -> packed.put(name, json.get(name).text()));
    return new EncoderFiles(packed);
  }

  public String text(String name) {
    try (InputStream in =
        new GZIPInputStream(
            new ByteArrayInputStream(
                Base64.getDecoder().decode(requireNonNull(packed.get(name)))))) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException | IllegalArgumentException e) {
      throw new BadInputException("the copy of " + name + " is damaged", e);
    }
  }

  private static String pack(String text) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }
}
