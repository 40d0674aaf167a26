package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The sizes of a ResNet. Each stage but the first halves the picture's sides.
 *
 * @param channels of the picture
 * @param groups of a bottleneck's 3x3 convolution: above 1 in a ResNeXt
 */
public record ResNetShape(
    Block block, Stem stem, int channels, int stemWidth, int groups, List<Stage> stages) {
  /** What {@link #named} takes. */
  public static final List<String> NAMES =
      List.of("resnet18", "resnet34", "resnet50", "resnet101", "resnet152");

  private static final int MOST_STAGES = 8;
  private static final int MOST_BLOCKS = 128;

  /** The widest in use, ResNeXt-101 32x48d, has 12,288. */
  private static final int MOST_WIDTH = 16_384;

  /** What is added to the shortcut. */
  public enum Block {
    /** Two 3x3 convolutions. */
    BASIC,
    /** A 3x3 convolution, which has the stride, between two of 1x1. */
    BOTTLENECK
  }

  /** What comes before the stages. */
  public enum Stem {
    /** A 7x7 convolution and a max pool, each of stride 2, as in torchvision. */
    POOLED,
    /** A 3x3 convolution of stride 1, for small pictures. */
    PLAIN
  }

  /** So many blocks, with {@code inner} channels within each and {@code width} after it. */
  public record Stage(int blocks, int inner, int width) {
    public Stage {
      requireSize("blocks in a stage", blocks, MOST_BLOCKS);
      requireSize("channels within a block", inner, MOST_WIDTH);
      requireSize("channels after a block", width, MOST_WIDTH);
    }
  }

  public ResNetShape {
    requireSize("input channels", channels, MOST_WIDTH);
    requireSize("channels in its stem", stemWidth, MOST_WIDTH);
    requireSize("stages", stages.size(), MOST_STAGES);
    requireSize("groups", groups, MOST_WIDTH);
    Require.that(
        block == Block.BOTTLENECK || groups == 1, "a ResNet's basic blocks have no groups");
    for (Stage stage : stages) {
      Require.that(
          stage.inner() % groups == 0,
          groups + " groups do not divide a ResNet block's " + stage.inner() + " channels");
    }
    stages = List.copyOf(stages);
  }

  /** One of torchvision's {@link #NAMES}. */
  public static ResNetShape named(String name, int channels) {
    return switch (name) {
      case "resnet18" -> standard(Block.BASIC, channels, 2, 2, 2, 2);
      case "resnet34" -> standard(Block.BASIC, channels, 3, 4, 6, 3);
      case "resnet50" -> standard(Block.BOTTLENECK, channels, 3, 4, 6, 3);
      case "resnet101" -> standard(Block.BOTTLENECK, channels, 3, 4, 23, 3);
      case "resnet152" -> standard(Block.BOTTLENECK, channels, 3, 8, 36, 3);
      default ->
          throw new BadInputException(
              "there is no ResNet named "
                  + Spelling.quote(name)
                  + ". "
                  + Spelling.hint(name, NAMES));
    };
  }

  /**
   * A light network to train from scratch on a CPU, for pictures of {@code size} pixels a side. Up
   * to 128 pixels, its first stage sees at most 48.
   */
  public static ResNetShape small(int channels, int size) {
    boolean tiny = size <= 48;
    List<Stage> stages =
        (tiny ? IntStream.of(16, 32, 64) : IntStream.of(32, 64, 128))
            .mapToObj(width -> new Stage(1, width, width))
            .toList();
    return new ResNetShape(
        Block.BASIC, tiny ? Stem.PLAIN : Stem.POOLED, channels, stages.get(0).width(), 1, stages);
  }

  private static ResNetShape standard(Block block, int channels, int... blocks) {
    int expansion = block == Block.BASIC ? 1 : 4;
    List<Stage> stages =
        IntStream.range(0, blocks.length)
            .mapToObj(i -> new Stage(blocks[i], 64 << i, (64 << i) * expansion))
            .toList();
    return new ResNetShape(block, Stem.POOLED, channels, 64, 1, stages);
  }

  /** The width of the pooled vector. */
  public int embedding() {
    return stages.get(stages.size() - 1).width();
  }

  /** Roughly the floating-point operations for one picture of {@code size} pixels a side. */
  double operations(int size) {
    double pixels = pixelsAfterStem(size);
    double products = 0;
    for (Stage stage : stages) {
      double ofInner =
          block == Block.BASIC
              ? 18.0 * stage.width()
              : 2.0 * stage.width() + 9.0 * stage.inner() / groups;
      products += pixels * stage.blocks() * stage.inner() * ofInner;
      pixels /= 4;
    }
    return 2 * products;
  }

  /**
   * Roughly the numbers that an eager prediction holds for one such picture: the outputs of the
   * stem's layers and of each block, and those within the largest block.
   */
  public double activations(int size) {
    double pixels = pixelsAfterStem(size);
    Stage first = stages.get(0);
    double held =
        pixels * ((stem == Stem.POOLED ? 13 : 3) * stemWidth + 6 * (first.inner() + first.width()));
    for (Stage stage : stages) {
      held += pixels * stage.blocks() * stage.width();
      pixels /= 4;
    }
    return held;
  }

  private double pixelsAfterStem(int size) {
    return (double) size * size / (stem == Stem.POOLED ? 16 : 1);
  }

  public ObjectNode toJson() {
    ObjectNode json =
        Json.object()
            .put("block", Setting.spell(block))
            .put("stem", Setting.spell(stem))
            .put("channels", channels)
            .put("stem_width", stemWidth)
            .put("groups", groups);
    ArrayNode all = json.putArray("stages");
    for (Stage stage : stages) {
      all.addObject()
          .put("blocks", stage.blocks())
          .put("inner", stage.inner())
          .put("width", stage.width());
    }
    return json;
  }

  public static ResNetShape fromJson(Setting json) {
    return json.checked(
        () ->
            new ResNetShape(
                json.get("block").require().choice(Block.class, Block.BASIC),
                json.get("stem").require().choice(Stem.class, Stem.POOLED),
                json.get("channels").count(1),
                json.get("stem_width").count(1),
                json.get("groups").count(1),
                json.get("stages").list().stream().map(ResNetShape::stage).toList()));
  }

  private static Stage stage(Setting json) {
    return new Stage(
        json.get("blocks").count(1), json.get("inner").count(1), json.get("width").count(1));
  }

  private static void requireSize(String what, int size, int most) {
    Require.that(
        size >= 1 && size <= most, "a ResNet has 1 to " + most + " " + what + ", not " + size);
  }
}
