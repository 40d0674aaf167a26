package dev.lockstep.model.internal.encoders;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A pretrained ResNet: a safetensors file from torchvision or timm, or a folder as timm lays it
 * out.
 *
 * @param mean for each channel, of pixels from 0 to 1, as is {@code std}
 * @param size the side of the pictures that it was trained on
 */
public record ResNetFile(
    Path weights, ResNetShape shape, List<Double> mean, List<Double> std, int size) {
  private static final String CONFIG = "config.json";
  private static final List<String> PICKLED = List.of(".pth", ".pt", ".bin", ".pth.tar", ".ckpt");
  private static final List<Double> IMAGENET_MEAN = List.of(0.485, 0.456, 0.406);
  private static final List<Double> IMAGENET_STD = List.of(0.229, 0.224, 0.225);
  private static final int IMAGENET_SIZE = 224;

  /** timm's names, past and present, for what computes as torchvision's does. */
  private static final Pattern PLAIN =
      Pattern.compile(
          "(tv_|gluon_|ssl_|swsl_|ig_|wide_)?(resnet\\d+(_2|_v1b)?|resnext\\d+_\\d+x\\d+d)(\\..*)?");

  /** These have a plain ResNet's very tensors, so only a name gives them away. */
  private static final Pattern ANTI_ALIASED = Pattern.compile("resnet(blur|aa)\\d+");

  /** Those of timm's arguments that the tensors show, or that act only on the head or training. */
  private static final Set<String> HARMLESS_ARGUMENTS =
      Set.of(
          "layers",
          "channels",
          "cardinality",
          "base_width",
          "in_chans",
          "num_classes",
          "drop_rate",
          "drop_path_rate",
          "drop_block_rate",
          "zero_init_last");

  /** It reads no weight, but checks that each is there, and that there is nothing else. */
  public static ResNetFile read(Path encoder) {
    Path weights = weightsAt(encoder);
    Setting config = configOf(weights);
    ResNetShape shape;
    try (StoredTensors stored = new StoredTensors(weights, 0)) {
      shape = new ResNetTensors(weights, stored).shape();
    }
    requirePlain(weights, config);
    // Early versions of timm wrote these keys at the top.
    Setting trained = config.has("pretrained_cfg") ? config.get("pretrained_cfg") : config;
    List<Double> std = perChannel(trained.get("std"), IMAGENET_STD, shape.channels());
    if (std.stream().anyMatch(each -> each <= 0)) {
      throw trained.get("std").error("must be above 0");
    }
    return new ResNetFile(
        weights,
        shape,
        perChannel(trained.get("mean"), IMAGENET_MEAN, shape.channels()),
        std,
        size(trained.get("input_size")));
  }

  /** As {@link Pretrained#weightsAt}. */
  public static Path weightsAt(Path encoder) {
    Require.that(
        Files.exists(encoder),
        "there is no file or folder "
            + encoder
            + ". Nothing is downloaded: name a ResNet's safetensors file, or a folder with "
            + HuggingFaceFolder.WEIGHTS
            + ".");
    if (!Files.isDirectory(encoder)) {
      requireUnpickled(encoder);
      return encoder;
    }
    Path weights = encoder.resolve(HuggingFaceFolder.WEIGHTS);
    if (!Files.exists(weights)) {
      List<Path> others =
          Disk.reading(
              encoder,
              () -> {
                try (Stream<Path> files = Files.list(encoder)) {
                  return files.sorted().toList();
                }
              });
      if (others.stream().noneMatch(file -> file.toString().endsWith(".safetensors"))) {
        others.forEach(ResNetFile::requireUnpickled);
      }
      throw new BadInputException(
          encoder
              + " has no "
              + HuggingFaceFolder.WEIGHTS
              + ". Copy it from where the model came from, or name the safetensors file itself.");
    }
    return weights;
  }

  /** As {@link Pretrained#storedName}. Only the count of a batch norm's batches may be absent. */
  public static Optional<String> storedName(String own, Set<String> stored) {
    return ResNetTensors.storedName("the ResNet's file", own, stored);
  }

  private static void requireUnpickled(Path file) {
    Require.that(
        PICKLED.stream().noneMatch(file.toString().toLowerCase(Locale.ROOT)::endsWith),
        file
            + " holds pickled weights, and to load those could run any code. Get the model's safetensors file, or write one"
            + " in Python: safetensors.torch.save_file(torch.load(FILE, weights_only=True), \"model.safetensors\").");
  }

  /** Where the configuration of these weights is, if they are named as in a model's own folder. */
  public static Optional<Path> configBeside(Path weights) {
    return weights.endsWith(HuggingFaceFolder.WEIGHTS)
        ? Optional.of(weights.resolveSibling(CONFIG))
        : Optional.empty();
  }

  private static Setting configOf(Path weights) {
    return configBeside(weights)
        .filter(Files::exists)
        .map(HuggingFaceFolder::json)
        .orElseGet(
            () -> Setting.root(Json.object(), path -> weights.resolveSibling(CONFIG).toString()));
  }

  /** Refuses the variants that the tensors do not show. */
  private static void requirePlain(Path weights, Setting config) {
    Setting architecture = config.get("architecture");
    if (!architecture.isPresent()) {
      Path whole = weights.toAbsolutePath();
      int parts = whole.getNameCount();
      int first = weights.endsWith(HuggingFaceFolder.WEIGHTS) ? Math.max(0, parts - 2) : parts - 1;
      Matcher named = ANTI_ALIASED.matcher(whole.subpath(first, parts).toString());
      if (named.find()) {
        throw new BadInputException(
            weights
                + " is named after "
                + named.group()
                + ", which blurs or averages before each stride. "
                + ResNetTensors.ADVICE);
      }
    } else if (!PLAIN.matcher(architecture.text()).matches()) {
      throw architecture.error(
          "is "
              + Spelling.quote(architecture.text())
              + ", which Lockstep does not have. "
              + ResNetTensors.ADVICE);
    }
    config.get("global_pool").choice(List.of("avg", "fast", "fastavg", ""), "avg");
    for (String key : config.get("model_args").keys()) {
      if (!HARMLESS_ARGUMENTS.contains(key)) {
        throw config
            .get("model_args")
            .get(key)
            .error("may change what the network computes. " + ResNetTensors.ADVICE);
      }
    }
  }

  /** Where a network was adapted to other channels than these are for, each gets their average. */
  private static List<Double> perChannel(Setting given, List<Double> usual, int channels) {
    List<Double> values =
        given.list().isEmpty() ? usual : given.list().stream().map(Setting::number).toList();
    if (!List.of(1, usual.size(), channels).contains(values.size())) {
      throw given.error("must have a number for each of " + Spelling.count(channels, "channel"));
    }
    return values.size() == channels
        ? values
        : Collections.nCopies(
            channels, values.stream().mapToDouble(each -> each).average().orElseThrow());
  }

  private static int size(Setting given) {
    List<Integer> sizes = given.counts(1, List.of(3, IMAGENET_SIZE, IMAGENET_SIZE));
    if (sizes.size() != 3) {
      throw given.error("must be [channels, height, width]");
    }
    return Math.max(sizes.get(1), sizes.get(2));
  }
}
