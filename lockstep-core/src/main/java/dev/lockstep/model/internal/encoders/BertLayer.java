package dev.lockstep.model.internal.encoders;

import dev.lockstep.model.internal.columns.BertConfig;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.internal.Attention;
import dev.lockstep.tensor.Tensor;

/** One post-norm block, over packed tokens. */
public final class BertLayer {
  /** What a family calls the parts of a block. */
  private record Names(
      String query,
      String key,
      String value,
      String attended,
      String firstNorm,
      String up,
      String down,
      String lastNorm) {}

  private static final Names OF_BERT =
      new Names(
          "attention.self.query",
          "attention.self.key",
          "attention.self.value",
          "attention.output.dense",
          "attention.output.LayerNorm",
          "intermediate.dense",
          "output.dense",
          "output.LayerNorm");
  private static final Names OF_DISTILBERT =
      new Names(
          "attention.q_lin",
          "attention.k_lin",
          "attention.v_lin",
          "attention.out_lin",
          "sa_layer_norm",
          "ffn.lin1",
          "ffn.lin2",
          "output_layer_norm");

  private final BertConfig config;
  private final Linear query;
  private final Linear key;
  private final Linear value;
  private final Linear attended;
  private final LayerNorm firstNorm;
  private final Linear up;
  private final Linear down;
  private final LayerNorm lastNorm;
  private final Dropout dropout;
  private final Dropout attentionDropout;

  /** Adds its modules to {@code parts}. */
  public BertLayer(BertConfig config, NamedParts parts) {
    this.config = config;
    Names names = config.family() == BertConfig.Family.DISTILBERT ? OF_DISTILBERT : OF_BERT;
    int width = config.width();
    query = parts.add(names.query(), new Linear(width, width));
    key = parts.add(names.key(), new Linear(width, width));
    value = parts.add(names.value(), new Linear(width, width));
    attended = parts.add(names.attended(), new Linear(width, width));
    firstNorm = parts.add(names.firstNorm(), new LayerNorm(new long[] {width}, config.eps()));
    up = parts.add(names.up(), new Linear(width, config.intermediate()));
    down = parts.add(names.down(), new Linear(config.intermediate(), width));
    lastNorm = parts.add(names.lastNorm(), new LayerNorm(new long[] {width}, config.eps()));
    dropout = parts.add("dropout", new Dropout(config.dropout()));
    attentionDropout = parts.add("attention_dropout", new Dropout(config.attentionDropout()));
  }

  /** From and to {@code [tokens, width]}. */
  public Tensor forward(Tensor input, PackedTokens.Layout layout) {
    Tensor mixed =
        Attention.of(
            layout.split(query.forward(input), config.heads()),
            layout.split(key.forward(input), config.heads()),
            layout.split(value.forward(input), config.heads()),
            layout.mask(),
            attentionDropout.isTraining() && config.attentionDropout() > 0
                ? attentionDropout::forward
                : null);
    Tensor change = attended.forward(layout.join(mixed));
    if (config.family() != BertConfig.Family.DISTILBERT) {
      change = dropout.forward(change);
    }
    Tensor hidden = firstNorm.forward(input.add(change));
    return lastNorm.forward(
        hidden.add(dropout.forward(down.forward(activated(up.forward(hidden))))));
  }

  private Tensor activated(Tensor input) {
    return (switch (config.activation()) {
          case "gelu" -> Tensor.call("gelu", input);
          case "relu" -> Tensor.call("relu", input);
          case "silu", "swish" -> Tensor.call("silu", input);
          default -> Tensor.call("gelu", input, "tanh");
        })
        .get(0);
  }
}
