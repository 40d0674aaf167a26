package dev.lockstep.model.internal.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.columns.EncoderFiles;
import dev.lockstep.model.internal.columns.TokenColumn;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.encoders.HuggingFaceFolder;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/**
 * Writes a trained text encoder as a folder that transformers loads, and that a job may name again.
 */
public final class HuggingFaceExport {
  private HuggingFaceExport() {}

  /** {@code out} is absent or empty, and appears whole or not at all. */
  public static void write(ColumnEncoder encoder, Path out) {
    Path parent = out.toAbsolutePath().normalize().resolveSibling("");
    Disk.createFolder(parent);
    Disk.Content publish =
        drafts -> {
          Path draft = Files.createDirectory(drafts.resolve("encoder"));
          fill(draft, encoder, (TokenColumn) encoder.column);
          Files.move(draft, out.toAbsolutePath().normalize(), StandardCopyOption.ATOMIC_MOVE);
        };
    Disk.writing(out, () -> Disk.withDrafts(parent, publish));
  }

  private static void fill(Path folder, ColumnEncoder encoder, TokenColumn column)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Safetensors.write(folder.resolve(HuggingFaceFolder.WEIGHTS), encoder.state());
    }
    EncoderFiles files = column.encoder().files();
    for (String name : files.packed().keySet()) {
      Files.writeString(folder.resolve(name), files.text(name));
    }
    // It may have described a head, and weights of 16 bits.
    ObjectNode config = (ObjectNode) Json.parse(files.text(EncoderFiles.CONFIG));
    config.remove(List.of("architectures", "id2label", "label2id", "torch_dtype"));
    Files.writeString(
        folder.resolve(EncoderFiles.CONFIG), config.put("dtype", "float32").toPrettyString());
    if (!files.packed().containsKey(EncoderFiles.TOKENIZER_CONFIG)) {
      Files.writeString(
          folder.resolve(EncoderFiles.TOKENIZER_CONFIG), tokenizerConfig(column).toPrettyString());
    }
    Path pooling = folder.resolve(HuggingFaceFolder.POOLING);
    Files.createDirectory(pooling.resolveSibling(""));
    Files.writeString(pooling, pooling(column).toPrettyString());
  }

  /**
   * With none, transformers would put the family's defaults, such as lower case, over {@code
   * tokenizer.json}.
   */
  private static ObjectNode tokenizerConfig(TokenColumn column) {
    ObjectNode config =
        Json.object()
            .put("tokenizer_class", "PreTrainedTokenizerFast")
            .put("model_max_length", column.config().longest());
    config.putArray("model_input_names").add("input_ids").add("attention_mask");
    for (JsonNode token :
        Json.parse(column.encoder().files().text(EncoderFiles.TOKENIZER)).path("added_tokens")) {
      if (token.path("id").asInt() == column.config().paddingId()) {
        config.set("pad_token", token.path("content"));
      }
    }
    return config;
  }

  private static ObjectNode pooling(TokenColumn column) {
    boolean first = column.encoder().pooling() == TokenColumn.Pooling.CLS;
    return Json.object()
        .put("word_embedding_dimension", column.embedding())
        .put("pooling_mode_cls_token", first)
        .put("pooling_mode_mean_tokens", !first);
  }
}
