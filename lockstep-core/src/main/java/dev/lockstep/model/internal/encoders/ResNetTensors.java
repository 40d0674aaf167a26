package dev.lockstep.model.internal.encoders;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells from the names and shapes of a file's tensors which {@link ResNet} they are, if any. */
record ResNetTensors(Path file, StoredTensors stored) {
  static final String ADVICE =
      "Use a plain ResNet, wide ResNet or ResNeXt from torchvision or timm, such as resnet50 or resnext50_32x4d.";

  /** PyTorch's wrappers for several devices put this before every name. */
  private static final String WRAPPED = "module.";

  /** A relative of the ResNet, and the name of a tensor that gives it away. */
  private record Variant(String what, Pattern sign) {
    Variant(String what, String sign) {
      this(what, Pattern.compile(sign));
    }
  }

  private static final List<Variant> VARIANTS =
      List.of(
          new Variant("a deep stem", "conv1\\.\\d+\\.weight"),
          new Variant("average pooling in its shortcuts", ".*\\.downsample\\.2\\.weight"),
          new Variant("SE or ECA attention in its blocks", "layer.*\\.se(_module)?\\..*"),
          new Variant("blocks of several branches", "layer1\\.0\\.(convs|conv[12]\\.[^.]+)\\..*"),
          new Variant("blur pooling", ".*\\.filt"),
          new Variant("pre-activation blocks or another layout", "stages\\.0\\.blocks\\.0\\..*"),
          new Variant("the names of transformers", "(resnet\\.)?embedder\\.embedder\\..*"));

  /** It throws unless the network has just these tensors, apart from its head. */
  ResNetShape shape() {
    Set<String> names = new TreeSet<>();
    for (String name : stored.names()) {
      names.add(name.startsWith(WRAPPED) ? name.substring(WRAPPED.length()) : name);
    }
    requireNoVariant(names);
    ResNetShape shape = inferred(names);
    tensorsOf(shape)
        .forEach(
            (own, sizes) -> {
              storedName(file.toString(), own, stored.names())
                  .ifPresent(name -> requireShape(name, sizes));
              names.remove(own);
            });
    names.removeIf(name -> name.startsWith("fc."));
    Require.that(
        names.isEmpty(),
        file
            + " has tensors that a plain ResNet does not: "
            + Spelling.list(names)
            + ". "
            + ADVICE);
    return shape;
  }

  static Optional<String> storedName(String file, String own, Set<String> stored) {
    Optional<String> found = Stream.of(own, WRAPPED + own).filter(stored::contains).findFirst();
    Require.that(
        found.isPresent() || own.endsWith(".num_batches_tracked"),
        file + " has no tensor " + Spelling.quote(own) + ". Save the model's whole state_dict.");
    return found;
  }

  private void requireNoVariant(Set<String> names) {
    for (Variant variant : VARIANTS) {
      Optional<String> sign = names.stream().filter(variant.sign().asMatchPredicate()).findFirst();
      if (sign.isPresent()) {
        throw unsupported(variant.what() + ", as " + Spelling.quote(sign.get()) + " shows");
      }
    }
    Require.that(
        hasPart(names, "layer1.0."),
        file
            + " is no ResNet: it has no \"layer1.0.conv1.weight\", and its tensors are "
            + (names.isEmpty() ? "none" : Spelling.list(names.stream().limit(3).toList()))
            + (names.size() > 3 ? " and so on. " : ". ")
            + ADVICE);
    if (names.contains("bn1.weight")
        && names.stream().noneMatch(name -> name.endsWith(".running_mean"))) {
      throw unsupported("no running statistics: it uses group norm, or was saved without them");
    }
  }

  private ResNetShape inferred(Set<String> names) {
    long[] stem = kernel("conv1");
    if (stem[2] != 7 || stem[3] != 7) {
      throw unsupported(
          "a %dx%d stem, whose stride and pooling the file does not tell"
              .formatted(stem[2], stem[3]));
    }
    boolean bottleneck = hasPart(names, "layer1.0.conv3.") || hasPart(names, "layer1.0.bn3.");
    List<long[]> sizes = new ArrayList<>();
    for (int stage = 1; hasPart(names, "layer" + stage + "."); stage++) {
      String first = "layer" + stage + ".0.";
      int blocks = 1;
      while (hasPart(names, "layer" + stage + "." + blocks + ".")) {
        blocks++;
      }
      long width = kernel(first + (bottleneck ? "conv3" : "conv2"))[0];
      sizes.add(new long[] {blocks, kernel(first + "conv1")[0], width});
    }
    long groups = bottleneck ? Math.max(1, sizes.get(0)[1] / kernel("layer1.0.conv2")[1]) : 1;
    try {
      return new ResNetShape(
          bottleneck ? ResNetShape.Block.BOTTLENECK : ResNetShape.Block.BASIC,
          ResNetShape.Stem.POOLED,
          (int) stem[1],
          (int) stem[0],
          (int) groups,
          sizes.stream()
              .map(each -> new ResNetShape.Stage((int) each[0], (int) each[1], (int) each[2]))
              .toList());
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage() + ". " + ADVICE, e);
    }
  }

  /** The shape of a convolution's weight, each of whose sizes fits an int. */
  private long[] kernel(String layer) {
    String name = storedName(file.toString(), layer + ".weight", stored.names()).orElseThrow();
    long[] shape = stored.shape(name);
    if (shape.length != 4
        || Arrays.stream(shape).anyMatch(size -> size < 1 || size != (int) size)) {
      throw unsupported(
          Spelling.quote(name)
              + " of shape "
              + Arrays.toString(shape)
              + ", which is no 2-d kernel");
    }
    return shape;
  }

  private void requireShape(String name, long[] expected) {
    if (!Arrays.equals(stored.shape(name), expected)) {
      throw unsupported(
          "%s of shape %s, where a plain ResNet has %s"
              .formatted(
                  Spelling.quote(name),
                  Arrays.toString(stored.shape(name)),
                  Arrays.toString(expected)));
    }
  }

  /** The weights are never used, so they take no memory. */
  private static Map<String, long[]> tensorsOf(ResNetShape shape) {
    Map<String, long[]> shapes = new LinkedHashMap<>();
    try (NamedParts parts = new NamedParts()) {
      ThreadRandom.withSeed(0, () -> new ResNet(shape, ImageColumn.Statistics.FIXED, parts::add));
      parts.parameters().forEach((name, each) -> shapes.put(name, each.shape()));
      parts.buffers().forEach((name, each) -> shapes.put(name, each.tensor().shape()));
    }
    return shapes;
  }

  private static boolean hasPart(Set<String> names, String prefix) {
    return names.stream().anyMatch(name -> name.startsWith(prefix));
  }

  private BadInputException unsupported(String what) {
    return new BadInputException(file + " has " + what + ". " + ADVICE);
  }
}
