package dev.lockstep.model.internal.recommend;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;

/**
 * The {@code model} section of a job that predicts the next item.
 *
 * @param maxLength how many of a user's latest events are read
 * @param negatives the items that a step's softmax samples, or 0 to take all
 */
public record RecommenderSizes(
    Type type, int width, int layers, int heads, int maxLength, double dropout, int negatives) {
  public enum Type {
    SASREC,
    TWO_TOWER
  }

  private static final int MOST_WIDTH = 1 << 14;
  private static final int MOST_LAYERS = 64;
  private static final int MOST_LENGTH = 1 << 12;

  /**
   * Until the events are known, an open {@code dropout} or {@code negatives} is 0, and no part of
   * the resolved job.
   */
  public static RecommenderSizes read(Setting model) {
    Type type = model.type().choice(Type.class, Type.SASREC);
    int width = model.option("embedding_dim").atMost(MOST_WIDTH).count(1, 64);
    int heads = type == Type.SASREC ? model.option("heads").count(1, 2) : 1;
    if (width % heads != 0) {
      throw model.option("heads").error("must divide the embedding_dim of " + width);
    }
    Setting dropout = model.option("dropout");
    Setting negatives = model.option("negatives").atMost(1 << 20);
    return new RecommenderSizes(
        type,
        width,
        type == Type.SASREC ? model.option("layers").atMost(MOST_LAYERS).count(1, 2) : 0,
        heads,
        model.option("max_length").atMost(MOST_LENGTH).count(1, 50),
        dropout.isPresent() ? dropout.checked(() -> Require.belowOne("it", dropout.number())) : 0,
        negatives.isPresent() ? negatives.count(0) : 0);
  }
}
