package dev.lockstep.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** A Hugging Face folder with a BERT of random weights, no dropout, and a few words. */
record TinyBert(Path folder) {
  static final int WIDTH = 16;
  static final List<String> WORDS =
      List.of("refund", "delivery", "password", "please", "help", "my", "today", "##s");
  private static final List<String> SPECIALS = List.of("[PAD]", "[UNK]", "[CLS]", "[SEP]");
  private static final int POSITIONS = 12;

  static TinyBert write(Path folder) {
    ObjectNode tokenizer =
        (ObjectNode)
            Json.parse(
                """
        {"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
         "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
         "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}}
        """);
    ObjectNode ids = tokenizer.withObjectProperty("model").putObject("vocab");
    Stream.concat(SPECIALS.stream(), WORDS.stream()).forEach(token -> ids.put(token, ids.size()));
    Command.write(folder.resolve("tokenizer.json"), tokenizer.toString());
    Command.write(
        folder.resolve("config.json"),
        """
        {"model_type": "bert", "vocab_size": %d, "hidden_size": %d, "num_hidden_layers": 1, "num_attention_heads": 2,
         "intermediate_size": %2$d, "max_position_embeddings": %d, "hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        """
            .formatted(ids.size(), WIDTH, POSITIONS));
    Random random = new Random(0);
    Map<String, Tensor> weights = new LinkedHashMap<>();
    try (Scope scope = Scope.open()) {
      Map.of("word", ids.size(), "position", POSITIONS, "token_type", 2).entrySet().stream()
          .sorted(Map.Entry.comparingByKey())
          .forEach(
              table ->
                  weights.put(
                      "embeddings." + table.getKey() + "_embeddings.weight",
                      matrix(table.getValue(), table.getKey().equals("word") ? 1 : 0.1, random)));
      String layer = "encoder.layer.0.";
      for (String name :
          List.of(
              "attention.self.query",
              "attention.self.key",
              "attention.self.value",
              "attention.output.dense",
              "intermediate.dense",
              "output.dense")) {
        weights.put(layer + name + ".weight", matrix(WIDTH, 0.1, random));
        weights.put(layer + name + ".bias", Tensor.zeros(WIDTH));
      }
      for (String name : List.of("embeddings.", layer + "attention.output.", layer + "output.")) {
        weights.put(name + "LayerNorm.weight", Tensor.zeros(WIDTH).add(1));
        weights.put(name + "LayerNorm.bias", Tensor.zeros(WIDTH));
      }
      Safetensors.write(folder.resolve("model.safetensors"), Tensors.of(weights));
    }
    return new TinyBert(folder);
  }

  private static Tensor matrix(int rows, double deviation, Random random) {
    double[] values =
        DoubleStream.generate(random::nextGaussian).limit((long) rows * WIDTH).toArray();
    return Tensor.of(values, rows, WIDTH).mul(deviation).to(DType.FLOAT32);
  }

  void configure(String key, Object value) throws IOException {
    Path file = folder.resolve("config.json");
    Command.write(
        file, ((ObjectNode) Json.parse(Files.readString(file))).putPOJO(key, value).toString());
  }
}
