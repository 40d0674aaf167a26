package dev.lockstep.train;

import dev.lockstep.internal.Seeds;
import dev.lockstep.nn.AdaptiveAvgPool1d;
import dev.lockstep.nn.AdaptiveAvgPool2d;
import dev.lockstep.nn.AvgPool1d;
import dev.lockstep.nn.AvgPool2d;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.ELU;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.EmbeddingBag;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.GELU;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.LeakyReLU;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.LogSoftmax;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.MaxPool1d;
import dev.lockstep.nn.MaxPool2d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.SiLU;
import dev.lockstep.nn.Sigmoid;
import dev.lockstep.nn.Softmax;
import dev.lockstep.nn.Softplus;
import dev.lockstep.nn.Tanh;
import dev.lockstep.nn.TransformerEncoderLayer;
import dev.lockstep.nn.Window;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Supplier;

/** A stack of built-in layers, with a loss and rows that fit it, all drawn from a seed. */
final class RandomNetwork {
  final List<String> names = new ArrayList<>();
  final Tensor inputs;
  final Tensor labels;
  final LossFunction loss;
  private final List<Function<List<Module>, Module>> layers = new ArrayList<>();
  private final Random random;
  private int frozen = Integer.MAX_VALUE;

  RandomNetwork(long seed, int rows) {
    random = new Random(Seeds.mix(-seed));
    Tensor.manualSeed(seed);
    inputs =
        switch ((int) (seed % 5)) {
          case 0 -> images(rows, 2);
          case 1 -> images(rows, 1);
          case 2 -> tokens(rows);
          case 3 -> bags(rows);
          default -> Tensor.randn(rows, size(40));
        };
    add("flatten", Flatten::new);
    for (int depth = random.nextInt(4); depth > 0; depth--) {
      block();
    }
    int outputs = size(5) + 1;
    linear(outputs);
    frozen = random.nextInt(3 * layers.size());
    int kind = random.nextInt(8);
    names.add("loss " + kind);
    Tensor plain =
        switch (kind) {
          case 0, 1, 2 -> Tensor.randint(0, outputs, rows);
          case 3 -> Tensor.randn(rows, outputs).softmax(1);
          default -> Tensor.rand(rows, outputs);
        };
    double[] classWeights = random.doubles(outputs, 0.5, 2).toArray();
    LossFunction unweighted =
        switch (kind) {
          case 0 -> Losses.crossEntropy();
          case 1 -> Losses.crossEntropy().classWeights(classWeights).ignoring(1);
          case 2, 3 -> Losses.crossEntropy().classWeights(classWeights).labelSmoothing(0.2);
          case 4 -> Losses.binaryCrossEntropy(size(3));
          case 5 -> Losses.mse();
          case 6 -> Losses.l1();
          default -> Losses.huber(0.3);
        };
    boolean weighted = random.nextInt(3) == 0;
    loss = weighted ? unweighted.weighted() : unweighted;
    labels =
        weighted
            ? Tensor.cat(
                List.of(
                    plain.to(DType.FLOAT32).reshape(rows, -1),
                    Tensor.randint(0, 4, rows, 1).mul(0.5)),
                1)
            : plain;
  }

  Module build() {
    List<Module> made = new ArrayList<>();
    layers.forEach(layer -> made.add(layer.apply(made)));
    if (frozen < made.size() - 1) {
      made.get(frozen).setFrozen(true);
    }
    return Sequential.of(made);
  }

  private Tensor images(int rows, int dims) {
    long[] shape =
        dims == 2
            ? new long[] {rows, size(4), 8 + size(5), 8 + size(5)}
            : new long[] {rows, size(4), 12 + size(9)};
    long channels = shape[1];
    for (int depth = size(2); depth > 0; depth--) {
      int groups = channels % 2 == 0 ? size(2) : 1;
      long from = channels;
      long to = groups * (long) size(9);
      channels = to;
      int kernel = size(3);
      Window window =
          Window.of(kernel)
              .stride(depth == 1 ? size(2) : 1)
              .padding(kernel - size(Math.min(2, kernel)))
              .dilation(size(2));
      boolean bias = random.nextBoolean();
      add(
          "conv" + dims,
          () ->
              dims == 2
                  ? new Conv2d(from, to, window, groups, bias)
                  : new Conv1d(from, to, window, groups, bias));
      if (random.nextInt(3) == 0) {
        add("batch norm", () -> new BatchNorm(to));
      }
      activation();
    }
    Window window = Window.of(2).stride(size(2)).padding(random.nextInt(2));
    int size = size(3);
    switch (random.nextInt(3)) {
      case 0 -> add("max pool", () -> dims == 2 ? new MaxPool2d(window) : new MaxPool1d(window));
      case 1 ->
          add("average pool", () -> dims == 2 ? new AvgPool2d(window) : new AvgPool1d(window));
      default ->
          add(
              "adaptive pool",
              () -> dims == 2 ? new AdaptiveAvgPool2d(size) : new AdaptiveAvgPool1d(size));
    }
    return Tensor.randn(shape);
  }

  private Tensor tokens(int rows) {
    int heads = size(3);
    int width = heads * (1 + size(8));
    int table = random.nextInt(3);
    add(
        "embedding " + table,
        () ->
            table == 0
                ? new Embedding(11, width)
                : table == 1 ? Embedding.sparse(11, width) : Embedding.padded(11, width, 3));
    double dropout = random.nextInt(2) * 0.2;
    boolean normFirst = random.nextBoolean();
    boolean gelu = random.nextBoolean();
    add(
        "encoder " + dropout,
        () ->
            TransformerEncoderLayer.builder(width, heads)
                .feedForward(13)
                .dropout(dropout)
                .normFirst(normFirst)
                .activation(gelu ? new GELU() : new ReLU())
                .build());
    return Tensor.randint(0, 11, rows, size(7));
  }

  private Tensor bags(int rows) {
    EmbeddingBag.Mode mode = random.nextBoolean() ? EmbeddingBag.Mode.SUM : EmbeddingBag.Mode.MEAN;
    boolean sparse = random.nextBoolean();
    int width = size(20);
    add(
        "bag",
        () -> sparse ? EmbeddingBag.sparse(4, width, mode) : new EmbeddingBag(4, width, mode));
    return Tensor.randint(-1, 4, rows, size(3));
  }

  private void block() {
    // The eager step lays a wide layer's output out by columns, and so draws dropout's mask in
    // another order.
    boolean wide = random.nextInt(4) == 0;
    int width = wide ? 255 + size(50) : 2 + size(70);
    linear(width);
    if (random.nextInt(4) == 0) {
      activation();
      linear(width);
      int first = layers.size() - 1;
      activation();
      names.add("tied");
      layers.add(made -> new Linear(((Linear) made.get(first)).weight(), null));
    }
    switch (random.nextInt(4)) {
      case 0 -> add("layer norm", () -> new LayerNorm(width));
      case 1 -> add("batch norm", () -> new BatchNorm(width));
      default -> {}
    }
    activation();
    if (!wide && random.nextBoolean()) {
      add("dropout", () -> new Dropout(0.25));
    }
  }

  private void linear(int outputs) {
    long width;
    try (Module before = build()) {
      before.setTraining(false);
      width = before.forward(inputs).size(1);
    }
    boolean bias = random.nextInt(4) > 0;
    add("linear " + width + " to " + outputs, () -> new Linear(width, outputs, bias));
  }

  private void activation() {
    List<Supplier<Module>> all =
        List.of(
            ReLU::new,
            ReLU::new,
            ReLU::new,
            GELU::new,
            SiLU::new,
            Tanh::new,
            Sigmoid::new,
            Softplus::new,
            ELU::new,
            LeakyReLU::new,
            () -> new Softmax(1),
            () -> new LogSoftmax(-1));
    Supplier<Module> chosen = all.get(random.nextInt(all.size()));
    add(chosen.get().getClass().getSimpleName(), chosen);
  }

  private void add(String name, Supplier<Module> layer) {
    names.add(name);
    layers.add(made -> layer.get());
  }

  private int size(int most) {
    return 1 + random.nextInt(most);
  }
}
