package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.data.internal.Photo;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Pictures;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A picture, stretched to a square and stored as bytes. A missing one has the mean colour.
 *
 * @param mean for each channel, of pixels from 0 to 1, as is {@code std}
 * @param augment what is done to it in training
 */
public record ImageColumn(
    String name,
    int size,
    List<Double> mean,
    List<Double> std,
    List<Augmentation> augment,
    Backbone backbone)
    implements EmbeddedColumn, ShapedColumn {
  public static final int LEAST_SIZE = 8;
  public static final int MOST_SIZE = 1024;

  private static final double FINE_TUNING_RATE = 1e-4;
  private static final int WHITE = 255;

  /** What a ResNet's batch norms use in training. Its weights and its predictions are the same. */
  public enum Statistics {
    /** Those of all workers' rows. It rules out accumulation and parameter servers. */
    SYNCHRONISED,
    /** Those of each worker's own rows, so the layout changes the training. */
    PER_WORKER,
    /**
     * The stored ones, which stay as they are, while the scales and shifts are trained. The batch
     * norms are in evaluation mode, so {@code setTraining(true)} on a parent undoes this.
     */
    FIXED
  }

  /**
   * The network that the tabular models give it.
   *
   * @param pretrained the name of the file or folder that it started from, if any
   */
  public record Backbone(ResNetShape shape, Statistics statistics, @Nullable String pretrained) {}

  public ImageColumn {
    int channels = backbone.shape().channels();
    Require.that(
        channels == 1 || channels == 3,
        "a picture has 1 channel or 3, but the network takes " + channels);
    Require.that(
        size >= LEAST_SIZE && size <= MOST_SIZE,
        "a picture's size must be from " + LEAST_SIZE + " to " + MOST_SIZE + ", not " + size);
    Require.that(
        mean.size() == channels
            && std.size() == channels
            && std.stream().allMatch(each -> each > 0),
        "each channel of a picture needs a mean, and a std above 0");
  }

  static ImageColumn fromJson(String name, Setting json) {
    return new ImageColumn(
        name,
        json.get("size").count(1),
        json.get("mean").list().stream().map(Setting::number).toList(),
        json.get("std").list().stream().map(Setting::number).toList(),
        Augmentation.read(json.get("augment")),
        new Backbone(
            ResNetShape.fromJson(json.get("resnet")),
            json.get("batch_norm").require().choice(Statistics.class, Statistics.FIXED),
            json.has("encoder") ? json.get("encoder").text() : null));
  }

  public int channels() {
    return mean.size();
  }

  @Override
  public Role role() {
    return Role.IMAGE;
  }

  @Override
  public DType type() {
    return DType.UINT8;
  }

  @Override
  public int width() {
    return channels() * size * size;
  }

  @Override
  public List<Long> shape() {
    return List.of((long) channels(), (long) size, (long) size);
  }

  @Override
  public int embedding() {
    return backbone.shape().embedding();
  }

  @Override
  public double operations() {
    return backbone.shape().operations(size);
  }

  @Override
  public OptionalDouble fineTuningRate() {
    return backbone.pretrained() == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(FINE_TUNING_RATE);
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    Function<Photo.Source, byte[]> decode = source -> Photo.pixels(source, channels(), size);
    out.encodeCells(
        values,
        (cell, bytes) ->
            bytes.put(cell == null ? blank() : Pictures.read(name, cell, out.folder, decode)));
  }

  private byte[] blank() {
    byte[] pixels = new byte[width()];
    int plane = size * size;
    for (int channel = 0; channel < channels(); channel++) {
      long level = Math.max(0, Math.min(WHITE, Math.round(WHITE * mean.get(channel))));
      Arrays.fill(pixels, channel * plane, (channel + 1) * plane, (byte) level);
    }
    return pixels;
  }

  @Override
  public Tensor finish(Tensor stored) {
    return stored
        .to(DType.FLOAT32)
        .reshape(shapeOfRows(stored.size(0)))
        .addInPlace(Tensor.of(levels(), channels(), 1, 1), -1)
        .mul(Tensor.of(factors(), channels(), 1, 1));
  }

  @Override
  public Value finish(Value stored) {
    Graph graph = stored.graph();
    return stored
        .to(DType.FLOAT32)
        .reshape(shapeOfRows(stored.size(0)))
        .sub(graph.constant(levels(), channels(), 1, 1))
        .mul(graph.constant(factors(), channels(), 1, 1));
  }

  private float[] levels() {
    return byChannel(channel -> WHITE * mean.get(channel));
  }

  private float[] factors() {
    return byChannel(channel -> 1 / (WHITE * std.get(channel)));
  }

  private float[] byChannel(IntToDoubleFunction value) {
    float[] values = new float[channels()];
    for (int channel = 0; channel < values.length; channel++) {
      values[channel] = (float) value.applyAsDouble(channel);
    }
    return values;
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    String pretrained = backbone.pretrained();
    return "picture "
        + shape()
        + (pretrained == null ? "" : ", read by " + Spelling.printable(pretrained))
        + (augment.isEmpty()
            ? ""
            : ", augmented by "
                + augment.stream().map(Setting::spell).collect(Collectors.joining(" and ")));
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = ColumnType.IMAGE.json(name).put("size", size);
    mean.forEach(json.putArray("mean")::add);
    std.forEach(json.putArray("std")::add);
    augment.stream().map(Setting::spell).forEach(json.putArray("augment")::add);
    Optional.ofNullable(backbone.pretrained()).ifPresent(title -> json.put("encoder", title));
    json.put("batch_norm", Setting.spell(backbone.statistics()));
    return json.set("resnet", backbone.shape().toJson());
  }
}
