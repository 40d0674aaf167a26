package dev.lockstep.model.internal.encoders;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.BertConfig;
import dev.lockstep.model.internal.columns.EncoderFiles;
import dev.lockstep.model.internal.columns.TokenColumn;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A text encoder's folder, as transformers lays it out. */
public record HuggingFaceFolder(Path folder) {
  public static final String WEIGHTS = "model.safetensors";
  private static final int USUAL_MAX_LENGTH = 256;

  private static final String MODE_FLAG = "pooling_mode_";

  /** Where sentence-transformers says how to pool. */
  public static final String POOLING = "1_Pooling/config.json";

  /** All of its files that are read. */
  public static final List<String> READ =
      Stream.concat(Stream.of(WEIGHTS, POOLING), EncoderFiles.NAMES.stream()).toList();

  /** {@code maxLength} is 0 and {@code pooling} null where the job leaves them open. */
  public TokenColumn column(
      String name, String title, int maxLength, TokenColumn.@Nullable Pooling pooling) {
    Require.that(
        Files.isDirectory(folder),
        "there is no folder "
            + folder
            + ". Nothing is downloaded: name a folder with config.json, model.safetensors and tokenizer.json.");
    require(EncoderFiles.CONFIG, "Name the folder that save_pretrained wrote.");
    BertConfig config = BertConfig.read(json(folder.resolve(EncoderFiles.CONFIG)));
    require(EncoderFiles.TOKENIZER, "In transformers, AutoTokenizer's save_pretrained writes one.");
    Map<String, String> texts = new LinkedHashMap<>();
    EncoderFiles.NAMES.stream()
        .filter(this::has)
        .forEach(file -> texts.put(file, text(folder.resolve(file))));
    boolean hasPooler;
    try (StoredTensors stored = new StoredTensors(weights(), 0)) {
      hasPooler = BertEncoder.find(BertEncoder.POOLER, stored.names()).isPresent();
    }
    TokenColumn column =
        new TokenColumn(
            name,
            new TokenColumn.Encoder(
                title, EncoderFiles.of(texts), hasPooler, pooling != null ? pooling : pooling()),
            maxLength > 0 ? maxLength : Math.min(USUAL_MAX_LENGTH, config.longest()));
    // A damaged tokenizer is to be blamed on this folder, and not on the first row.
    column.tokenizer();
    return column;
  }

  Path weights() {
    Require.that(
        has(WEIGHTS) || !has("pytorch_model.bin"),
        folder
            + " has only pickled weights, pytorch_model.bin, and to load those could run any code. Get the model's "
            + WEIGHTS
            + ", or write one with save_pretrained in transformers.");
    require(
        WEIGHTS,
        has(WEIGHTS + ".index.json")
            ? "Its weights are in shards: save them again with a larger max_shard_size."
            : "Copy it from where the model came from.");
    return folder.resolve(WEIGHTS);
  }

  private TokenColumn.Pooling pooling() {
    if (!has(POOLING)) {
      return TokenColumn.Pooling.MEAN;
    }
    Setting said = json(folder.resolve(POOLING));
    // Older versions have a flag for each mode.
    List<String> modes = new ArrayList<>(said.get("pooling_mode").texts());
    for (String key : said.keys()) {
      if (key.startsWith(MODE_FLAG) && said.get(key).flag(false)) {
        modes.add(key.substring(MODE_FLAG.length()).replaceFirst("_tokens?$", ""));
      }
    }
    if (modes.stream().allMatch("mean"::equals)) {
      return TokenColumn.Pooling.MEAN;
    }
    Require.that(
        modes.stream().allMatch("cls"::equals),
        folder.resolve(POOLING)
            + " pools by "
            + Spelling.printable(String.join(" and ", modes))
            + ", which Lockstep does not. Give the column a pooling of mean or cls.");
    return TokenColumn.Pooling.CLS;
  }

  private boolean has(String file) {
    return Files.exists(folder.resolve(file));
  }

  private void require(String file, String advice) {
    Require.that(has(file), folder + " has no " + file + ". " + advice);
  }

  private static String text(Path file) {
    String text = Disk.reading(file, () -> Files.readString(file));
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  static Setting json(Path file) {
    try {
      return Setting.root(Json.MAPPER.readTree(text(file)), path -> file.toString());
    } catch (JsonProcessingException e) {
      throw new BadInputException(file + " is damaged: " + e.getOriginalMessage(), e);
    }
  }
}
