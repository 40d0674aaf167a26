package dev.lockstep.model.internal.networks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.AdaptiveAvgPool1d;
import dev.lockstep.nn.AdaptiveAvgPool2d;
import dev.lockstep.nn.AvgPool1d;
import dev.lockstep.nn.AvgPool2d;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.Conv2d;
import dev.lockstep.nn.ConvTranspose1d;
import dev.lockstep.nn.ConvTranspose2d;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.ELU;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.GELU;
import dev.lockstep.nn.GRU;
import dev.lockstep.nn.LSTM;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.LeakyReLU;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.MaxPool1d;
import dev.lockstep.nn.MaxPool2d;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Recurrent;
import dev.lockstep.nn.SiLU;
import dev.lockstep.nn.Sigmoid;
import dev.lockstep.nn.Softplus;
import dev.lockstep.nn.Tanh;
import dev.lockstep.nn.TransformerEncoderLayer;
import dev.lockstep.nn.Window;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/** The layers that a {@code sequential} may list: each name, its settings, and how it is built. */
final class Layers {
  /** Builds a layer for inputs of a given shape, whose first size counts the rows. */
  interface Maker {
    Module make(long[] input);
  }

  private interface ConvolutionConstructor {
    Module make(long inputs, long outputs, Window window, int groups, boolean bias);
  }

  private static final int MOST_RECURRENT_LAYERS = 1000;

  private static final Map<String, Function<Setting, Maker>> KINDS = new TreeMap<>();

  static {
    plain("flatten", Flatten::new);
    plain("relu", ReLU::new);
    plain("gelu", GELU::new);
    plain("tanh", Tanh::new);
    plain("sigmoid", Sigmoid::new);
    plain("silu", SiLU::new);
    plain("softplus", Softplus::new);
    KINDS.put(
        "leaky_relu",
        setting -> with(main(setting, "negative_slope").number(0.01), LeakyReLU::new));
    KINDS.put("elu", setting -> with(main(setting, "alpha").number(1), ELU::new));
    KINDS.put(
        "dropout",
        setting -> with(Require.fraction("p", main(setting, "p").number(0.5)), Dropout::new));
    KINDS.put("max_pool1d", setting -> with(poolWindow(setting), MaxPool1d::new));
    KINDS.put("max_pool2d", setting -> with(poolWindow(setting), MaxPool2d::new));
    KINDS.put("avg_pool1d", setting -> with(poolWindow(setting), AvgPool1d::new));
    KINDS.put("avg_pool2d", setting -> with(poolWindow(setting), AvgPool2d::new));
    KINDS.put(
        "adaptive_avg_pool1d",
        setting -> with((long) main(setting, "size").count(1, 1), AdaptiveAvgPool1d::new));
    KINDS.put(
        "adaptive_avg_pool2d",
        setting -> with((long) main(setting, "size").count(1, 1), AdaptiveAvgPool2d::new));
    KINDS.put("linear", Layers::linear);
    KINDS.put("conv1d", setting -> convolution(setting, 1, Layers::convolutionWindow, Conv1d::new));
    KINDS.put("conv2d", setting -> convolution(setting, 2, Layers::convolutionWindow, Conv2d::new));
    KINDS.put(
        "conv_transpose1d",
        setting -> convolution(setting, 1, Layers::transposedWindow, ConvTranspose1d::new));
    KINDS.put(
        "conv_transpose2d",
        setting -> convolution(setting, 2, Layers::transposedWindow, ConvTranspose2d::new));
    KINDS.put("lstm", setting -> recurrent(setting, LSTM::builder));
    KINDS.put("gru", setting -> recurrent(setting, GRU::builder));
    KINDS.put("batch_norm", Layers::batchNorm);
    KINDS.put("layer_norm", Layers::layerNorm);
    KINDS.put("transformer_encoder", Layers::transformerEncoder);
  }

  private Layers() {}

  static Set<String> names() {
    return KINDS.keySet();
  }

  /** {@code setting} is what follows the layer's name, and may be absent. */
  static Maker read(String name, Setting setting) {
    return requireNonNull(KINDS.get(name)).apply(setting);
  }

  private static void plain(String name, Supplier<Module> layer) {
    KINDS.put(
        name,
        setting -> {
          Require.that(!setting.isPresent() || setting.isMap(), name + " takes no value");
          return input -> layer.get();
        });
  }

  private static <T> Maker with(T value, Function<T, Module> layer) {
    return input -> layer.apply(value);
  }

  /** The setting that may stand alone: {@code {linear: 10}} is {@code {linear: {features: 10}}}. */
  private static Setting main(Setting setting, String key) {
    return setting.isMap() ? setting.get(key) : setting;
  }

  private static Maker linear(Setting setting) {
    int features = main(setting, "features").count(1);
    boolean bias = setting.option("bias").flag(true);
    return input -> new Linear(input[input.length - 1], features, bias);
  }

  private static Maker convolution(
      Setting setting,
      int dims,
      Function<Setting, Window> readWindow,
      ConvolutionConstructor layer) {
    int channels = setting.get("channels").count(1);
    Window window = readWindow.apply(setting);
    int groups = setting.get("groups").count(1, 1);
    boolean bias = setting.get("bias").flag(true);
    return input -> {
      Require.that(
          input.length == dims + 2,
          "it takes [channels, " + (dims == 1 ? "length]" : "height, width]"));
      return layer.make(input[1], channels, window, groups, bias);
    };
  }

  private static Window convolutionWindow(Setting setting) {
    return window(setting.get("kernel"), setting);
  }

  private static Window transposedWindow(Setting setting) {
    Window window = convolutionWindow(setting);
    Setting added = setting.option("output_padding");
    return added.isPresent() ? window.outputPadding(added.counts(0)) : window;
  }

  private static Window poolWindow(Setting setting) {
    return window(main(setting, "kernel"), setting);
  }

  private static Window window(Setting kernel, Setting setting) {
    Window window = Window.of(kernel.require().counts(1));
    Setting stride = setting.option("stride");
    Setting padding = setting.option("padding");
    Setting dilation = setting.option("dilation");
    window = stride.isPresent() ? window.stride(stride.counts(1)) : window;
    window = padding.isPresent() ? window.padding(padding.counts(0)) : window;
    return dilation.isPresent() ? window.dilation(dilation.counts(1)) : window;
  }

  private static Maker batchNorm(Setting setting) {
    double eps = setting.get("eps").number(1e-5);
    double momentum = setting.get("momentum").number(0.1);
    return setting.get("sync").flag(false)
        ? input -> BatchNorm.synchronised(input[1], eps, momentum)
        : input -> new BatchNorm(input[1], eps, momentum);
  }

  private static Maker layerNorm(Setting setting) {
    double eps = setting.get("eps").number(1e-5);
    return input -> new LayerNorm(new long[] {input[input.length - 1]}, eps);
  }

  private static Maker recurrent(
      Setting setting, BiFunction<Long, Long, Recurrent.Builder<?>> builder) {
    long hidden = main(setting, "hidden").count(1);
    int layers = setting.option("layers").atMost(MOST_RECURRENT_LAYERS).count(1, 1);
    boolean bidirectional = setting.option("bidirectional").flag(false);
    boolean bias = setting.option("bias").flag(true);
    double dropout = Require.fraction("dropout", setting.option("dropout").number(0));
    if (dropout > 0 && layers == 1) {
      throw setting.option("dropout").error("acts between layers, so it needs layers: 2 or more");
    }
    boolean last =
        setting.option("output").choice(List.of("sequence", "last"), "sequence").equals("last");
    return input -> {
      Require.that(input.length == 3, "it takes [length, width]");
      return builder
          .apply(input[2], hidden)
          .layers(layers)
          .bidirectional(bidirectional)
          .bias(bias)
          .dropout(dropout)
          .lastState(last)
          .build();
    };
  }

  private static Maker transformerEncoder(Setting setting) {
    int heads = setting.get("heads").count(1);
    int feedForward = setting.get("feed_forward").count(1, 2048);
    double dropout = setting.get("dropout").number(0.1);
    boolean gelu = setting.get("activation").choice(List.of("relu", "gelu"), "relu").equals("gelu");
    boolean normFirst = setting.get("norm_first").flag(false);
    return input -> {
      Require.that(input.length == 3, "it takes [length, width]");
      return TransformerEncoderLayer.builder(input[2], heads)
          .feedForward(feedForward)
          .dropout(dropout)
          .activation(gelu ? new GELU() : new ReLU())
          .normFirst(normFirst)
          .build();
    };
  }
}
