package dev.lockstep.model.internal.encoders;

import dev.lockstep.BadInputException;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.BertConfig;
import dev.lockstep.model.internal.columns.TokenColumn;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * BERT, DistilBERT or RoBERTa, with the names of transformers, and then the pooling of a text's
 * tokens. A text with no token gives zeros.
 */
final class BertEncoder extends ColumnEncoder implements Pretrained, RemoteTable.User {
  /** A model with a head has the encoder under one of these. */
  private static final List<String> PREFIXES = List.of("", "bert.", "distilbert.", "roberta.");

  /** More would gain no speed, and a batch of long texts would take gigabytes to predict. */
  private static final int MOST_TOKENS_AT_ONCE = 2048;

  static final String POOLER = "pooler.dense.weight";

  private final BertConfig config;
  private final TokenColumn.Pooling pooling;
  private final Embedding words;
  private final Embedding positions;
  private final @Nullable Embedding types;
  private final LayerNorm norm;
  private final Dropout dropout;
  private final List<BertLayer> layers = new ArrayList<>();

  BertEncoder(TokenColumn column) {
    super(column);
    config = column.config();
    pooling = column.encoder().pooling();
    int width = config.width();
    NamedParts first = child("embeddings", new NamedParts());
    // It may be half of the weights, and a step touches few of its rows.
    words = first.add("word_embeddings", Embedding.sparse(config.vocabulary(), width));
    positions = first.add("position_embeddings", new Embedding(config.positions(), width));
    types =
        config.tokenTypes() == 0
            ? null
            : first.add("token_type_embeddings", new Embedding(config.tokenTypes(), width));
    norm = first.add("LayerNorm", new LayerNorm(new long[] {width}, config.eps()));
    dropout = first.add("dropout", new Dropout(config.dropout()));
    NamedParts stack =
        child(
            config.family() == BertConfig.Family.DISTILBERT ? "transformer" : "encoder",
            new NamedParts());
    for (int i = 0; i < config.layers(); i++) {
      layers.add(new BertLayer(config, stack.add("layer." + i, new NamedParts())));
    }
    if (column.encoder().hasPooler()) {
      child("pooler", new NamedParts()).add("dense", new Linear(width, width)).setFrozen(true);
    }
  }

  @Override
  public Tensor embed(Tensors inputs) {
    List<Tensor> parts = new ArrayList<>();
    for (PackedTokens tokens :
        PackedTokens.inParts(inputs.get(column.input()), MOST_TOKENS_AT_ONCE)) {
      try (Scope scope = Scope.open()) {
        parts.add(scope.escape(embed(tokens)));
      }
    }
    return parts.size() == 1 ? parts.get(0) : Tensor.cat(parts, 0);
  }

  private Tensor embed(PackedTokens tokens) {
    Tensor like = positions.weight().tensor();
    Tensor vectors = DeviceTensors.beside(Tensor.zeros(tokens.texts(), config.width()), like);
    if (tokens.ids.length == 0) {
      return vectors;
    }
    Tensor hidden = embedded(tokens);
    PackedTokens.Layout layout = tokens.layout(like);
    for (BertLayer layer : layers) {
      try (Scope scope = Scope.open()) {
        hidden = scope.escape(layer.forward(hidden, layout));
      }
    }
    Tensor shares = DeviceTensors.beside(Tensor.of(shares(tokens), tokens.ids.length, 1), like);
    return Tensor.call(
            "index_add",
            vectors,
            0,
            DeviceTensors.beside(Tensor.of(tokens.rows), like),
            hidden.mul(shares))
        .get(0);
  }

  private Tensor embedded(PackedTokens tokens) {
    Tensor sum =
        words.forward(Tensor.of(tokens.ids)).add(positions.forward(Tensor.of(positionsOf(tokens))));
    if (types != null) {
      sum = sum.add(types.weight().tensor().select(0, 0));
    }
    return dropout.forward(norm.forward(sum));
  }

  /** RoBERTa does not count a padding token, which a text can spell out. */
  private long[] positionsOf(PackedTokens tokens) {
    long[] places = new long[tokens.ids.length];
    long next = 0;
    for (int i = 0; i < places.length; i++) {
      next = i == tokens.starts[(int) tokens.rows[i]] ? config.firstPosition() : next;
      boolean skipped =
          config.family() == BertConfig.Family.ROBERTA && tokens.ids[i] == config.paddingId();
      places[i] = skipped ? config.paddingId() : next++;
    }
    return places;
  }

  /** How much of its text's vector each token is. */
  private float[] shares(PackedTokens tokens) {
    float[] shares = new float[tokens.ids.length];
    for (int i = 0; i < shares.length; i++) {
      int row = (int) tokens.rows[i];
      shares[i] =
          pooling == TokenColumn.Pooling.MEAN
              ? 1f / tokens.lengthOf(row)
              : i == tokens.starts[row] ? 1 : 0;
    }
    return shares;
  }

  @Override
  public Value describeEmbedded(Map<String, Value> inputs) {
    throw new Undescribed("a text encoder's shapes follow each batch's tokens");
  }

  @Override
  public void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds) {
    tableAndIds.accept(words.weight(), inputs.get(column.input()).to(DType.INT64));
  }

  @Override
  public Path weightsAt(Path encoder) {
    return new HuggingFaceFolder(encoder).weights();
  }

  @Override
  public Optional<String> storedName(String own, Set<String> stored) {
    return Optional.of(
        find(own, stored)
            .orElseThrow(
                () ->
                    new BadInputException(
                        HuggingFaceFolder.WEIGHTS
                            + " has no tensor "
                            + Spelling.quote(own)
                            + ", which config.json calls for. Take both from the same model.")));
  }

  /** Files from TensorFlow's days say gamma and beta. */
  static Optional<String> find(String own, Set<String> stored) {
    String old =
        own.replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta");
    return PREFIXES.stream()
        .flatMap(prefix -> Stream.of(prefix + own, prefix + old))
        .filter(stored::contains)
        .findFirst();
  }
}
