import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.cells.Tokenizer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Takes a JSON list of texts, a length, and tokenizers. Beside each of those, it writes the texts'
 * ids.
 */
public final class TokenIds {
  private TokenIds() {}

  public static void main(String[] arguments) throws IOException {
    String[] texts = Json.MAPPER.readValue(new File(arguments[0]), String[].class);
    for (int i = 2; i < arguments.length; i++) {
      Tokenizer tokenizer =
          new Tokenizer(Files.readString(Path.of(arguments[i])), Integer.parseInt(arguments[1]));
      Json.MAPPER.writeValue(
          new File(arguments[i] + ".ids"),
          Arrays.stream(texts).map(text -> tokenizer.encode(text).ids).toList());
    }
  }
}
