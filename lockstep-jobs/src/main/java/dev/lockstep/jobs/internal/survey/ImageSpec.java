package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Augmentation;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.model.internal.encoders.ResNetFile;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a job says of a column of pictures. What is 0 or null is not set. */
public record ImageSpec(
    int size,
    int channels,
    @Nullable List<Augmentation> augment,
    @Nullable String network,
    ImageColumn.@Nullable Statistics statistics)
    implements Serializable {
  private static final ImageSpec NONE = new ImageSpec(0, 0, null, null, null);
  private static final String SMALL = "small";

  /** A flip is left out, since it would turn a digit, a letter or an arrow into something else. */
  private static final List<Augmentation> USUAL_AUGMENT = List.of(Augmentation.SHIFT);

  /** With no pretrained network to say otherwise, pixels go from -2 to 2. */
  private static final double USUAL_MEAN = 0.5;

  private static final double USUAL_STD = 0.25;

  static ImageSpec read(Setting column, ColumnType kind) {
    if (kind != ColumnType.IMAGE) {
      return NONE;
    }
    Setting size = column.option("size").atMost(ImageColumn.MOST_SIZE);
    Setting channels = column.option("channels");
    Setting augment = column.option("augment");
    Setting network = column.option("network");
    Setting norm = column.option("batch_norm");
    boolean pretrained = column.option("encoder").isPresent();
    for (Setting open : List.of(channels, network)) {
      if (pretrained && open.isPresent()) {
        throw open.error("is for a picture with no encoder, whose file decides that");
      }
    }
    ImageColumn.Statistics statistics =
        norm.isPresent()
            ? norm.choice(ImageColumn.Statistics.class, ImageColumn.Statistics.FIXED)
            : null;
    List<String> networks = Stream.concat(Stream.of(SMALL), ResNetShape.NAMES.stream()).toList();
    return new ImageSpec(
        size.isPresent() ? size.count(ImageColumn.LEAST_SIZE) : 0,
        channels.isPresent() ? Integer.parseInt(channels.choice(List.of("1", "3"))) : 0,
        augment.isPresent() ? Augmentation.read(augment) : null,
        network.isPresent() ? network.choice(networks) : null,
        statistics);
  }

  /** A column to train from scratch, of the size {@code usual} unless this has one. */
  ImageColumn column(String name, int usual) {
    int side = size > 0 ? size : usual;
    int planes = channels > 0 ? channels : 3;
    return new ImageColumn(
        name,
        side,
        Collections.nCopies(planes, USUAL_MEAN),
        Collections.nCopies(planes, USUAL_STD),
        Objects.requireNonNullElse(augment, USUAL_AUGMENT),
        new ImageColumn.Backbone(
            shape(planes, side),
            Objects.requireNonNullElse(statistics, ImageColumn.Statistics.SYNCHRONISED),
            null));
  }

  /** A column that a pretrained network reads. {@code title} is its file's or folder's name. */
  public ImageColumn column(String name, String title, ResNetFile file) {
    return new ImageColumn(
        name,
        size > 0 ? size : file.size(),
        file.mean(),
        file.std(),
        Objects.requireNonNullElse(augment, USUAL_AUGMENT),
        new ImageColumn.Backbone(
            file.shape(),
            Objects.requireNonNullElse(statistics, ImageColumn.Statistics.FIXED),
            title));
  }

  private ResNetShape shape(int planes, int side) {
    return network == null || network.equals(SMALL)
        ? ResNetShape.small(planes, side)
        : ResNetShape.named(network, planes);
  }

  /** Whether it says nothing against a fitted column. */
  boolean agreesWith(Column fitted) {
    return !(fitted instanceof ImageColumn saved)
        || ((size == 0 || size == saved.size())
            && (channels == 0 || channels == saved.channels())
            && (augment == null || augment.equals(saved.augment()))
            && (statistics == null || statistics == saved.backbone().statistics())
            && (network == null
                || shape(saved.channels(), saved.size()).equals(saved.backbone().shape())));
  }
}
