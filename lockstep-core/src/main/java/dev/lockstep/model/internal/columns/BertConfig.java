package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What Lockstep reads of a Hugging Face {@code config.json}.
 *
 * @param tokenTypes 0 if the family has no table for them
 */
public record BertConfig(
    Family family,
    int vocabulary,
    int width,
    int layers,
    int heads,
    int intermediate,
    int positions,
    int tokenTypes,
    int paddingId,
    String activation,
    double eps,
    double dropout,
    double attentionDropout) {
  /** By {@code model_type}. All have the same post-norm block. */
  public enum Family {
    BERT,
    DISTILBERT,
    ROBERTA
  }

  private static final Map<String, Family> FAMILIES =
      new TreeMap<>(
          Map.of(
              "bert",
              Family.BERT,
              "distilbert",
              Family.DISTILBERT,
              "roberta",
              Family.ROBERTA,
              "xlm-roberta",
              Family.ROBERTA,
              "camembert",
              Family.ROBERTA));
  private static final List<String> ACTIVATIONS =
      List.of("gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish");
  private static final int MOST_LAYERS = 1024;

  /** A key that is absent has the value that transformers gives it. */
  public static BertConfig read(Setting json) {
    String type = json.get("model_type").text();
    Family family = FAMILIES.get(type);
    if (family == null) {
      throw json.get("model_type")
          .error(
              "is "
                  + Spelling.quote(type)
                  + ", an architecture that Lockstep does not have. Use an encoder of one of these: "
                  + String.join(", ", FAMILIES.keySet())
                  + ".");
    }
    json.get("position_embedding_type").choice(List.of("absolute"), "absolute");
    if (json.get("is_decoder").flag(false)) {
      throw json.get("is_decoder").error("is true, and only an encoder can read a column");
    }
    boolean distilled = family == Family.DISTILBERT;
    Setting heads = json.get(distilled ? "n_heads" : "num_attention_heads");
    int width = json.get(distilled ? "dim" : "hidden_size").count(1, 768);
    if (width % heads.count(1, 12) != 0) {
      throw heads.error("does not divide the width of " + width);
    }
    return new BertConfig(
        family,
        json.get("vocab_size").count(1, family == Family.ROBERTA ? 50265 : 30522),
        width,
        json.get(distilled ? "n_layers" : "num_hidden_layers")
            .atMost(MOST_LAYERS)
            .count(1, distilled ? 6 : 12),
        heads.count(1, 12),
        json.get(distilled ? "hidden_dim" : "intermediate_size").count(1, 3072),
        json.get("max_position_embeddings").count(1, 512),
        distilled ? 0 : json.get("type_vocab_size").count(1, 2),
        json.get("pad_token_id").count(0, family == Family.ROBERTA ? 1 : 0),
        json.get(distilled ? "activation" : "hidden_act").choice(ACTIVATIONS, "gelu"),
        distilled ? 1e-12 : json.get("layer_norm_eps").number(1e-12),
        probability(json.get(distilled ? "dropout" : "hidden_dropout_prob")),
        probability(json.get(distilled ? "attention_dropout" : "attention_probs_dropout_prob")));
  }

  private static double probability(Setting dropout) {
    double share = dropout.number(0.1);
    if (share < 0 || share > 1) {
      throw dropout.error("must be from 0 to 1, not " + share);
    }
    return share;
  }

  /** RoBERTa counts from past its padding id. */
  public int firstPosition() {
    return family == Family.ROBERTA ? paddingId + 1 : 0;
  }

  /** The most tokens that a text can have. */
  public int longest() {
    return positions - firstPosition();
  }
}
