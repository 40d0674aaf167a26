package dev.lockstep.model.internal.encoders;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A batch's real tokens, end to end, so that no layer computes padding.
 *
 * <p>Attention alone needs rows of one length. For it, short texts share a row, and a mask keeps
 * each to itself. The longest text sets the length, and the others go where they first fit, longest
 * first.
 */
public final class PackedTokens {
  /** By token. */
  public final long[] ids;

  /** By token, the row of its text. */
  public final long[] rows;

  /** By row, where its tokens start; and then their number. */
  public final int[] starts;

  private final int length;

  /** By token, its place in attention's rows. */
  private final long[] places;

  private final int shared;

  public PackedTokens(List<long[]> texts) {
    ids = texts.stream().flatMapToLong(Arrays::stream).toArray();
    rows = new long[ids.length];
    starts = new int[texts.size() + 1];
    for (int row = 0; row < texts.size(); row++) {
      starts[row + 1] = starts[row] + texts.get(row).length;
      Arrays.fill(rows, starts[row], starts[row + 1], row);
    }
    length = texts.stream().mapToInt(text -> text.length).max().orElse(0);
    places = new long[ids.length];
    shared = place();
  }

  /**
   * The rows in order, divided so that a part has at most so many tokens, or one text. There is at
   * least one part.
   *
   * @param padded {@code [rows, width]}, with -1 after each text
   */
  static List<PackedTokens> inParts(Tensor padded, int mostTokens) {
    List<PackedTokens> parts = new ArrayList<>();
    List<long[]> texts = new ArrayList<>();
    int tokens = 0;
    for (long[] text : unpadded(padded)) {
      if (tokens > 0 && tokens + text.length > mostTokens) {
        parts.add(new PackedTokens(texts));
        texts = new ArrayList<>();
        tokens = 0;
      }
      texts.add(text);
      tokens += text.length;
    }
    parts.add(new PackedTokens(texts));
    return parts;
  }

  /** The ids of each row, up to its first -1. */
  public static List<long[]> unpadded(Tensor padded) {
    long[] all = padded.to(DType.INT64).toLongArray();
    int width = (int) padded.size(1);
    List<long[]> rows = new ArrayList<>();
    for (int start = 0; start < all.length; start += width) {
      int end = start;
      while (end < start + width && all[end] >= 0) {
        end++;
      }
      rows.add(Arrays.copyOfRange(all, start, end));
    }
    return rows;
  }

  int texts() {
    return starts.length - 1;
  }

  int lengthOf(int row) {
    return starts[row + 1] - starts[row];
  }

  /** Returns how many rows attention has. */
  private int place() {
    int[] used = new int[starts.length];
    int count = 0;
    for (int row :
        IntStream.range(0, texts())
            .boxed()
            .sorted(Comparator.comparingInt(each -> -lengthOf(each)))
            .toList()) {
      int into = 0;
      while (used[into] + lengthOf(row) > length) {
        into++;
      }
      for (int token = starts[row]; token < starts[row + 1]; token++) {
        places[token] = (long) into * length + used[into]++;
      }
      count = Math.max(count, into + 1);
    }
    return count;
  }

  /** On the device of {@code like}. There must be a token. */
  public Layout layout(Tensor like) {
    long[] tokens = new long[shared * length];
    long[] owners = new long[tokens.length];
    Arrays.fill(owners, -1);
    for (int token = 0; token < places.length; token++) {
      tokens[(int) places[token]] = token;
      owners[(int) places[token]] = rows[token];
    }
    Tensor owner = DeviceTensors.beside(Tensor.of(owners, shared, 1, length, 1), like);
    Tensor mask = owner.ne(owner.transpose(2, 3));
    return new Layout(
        DeviceTensors.beside(Tensor.of(tokens), like),
        DeviceTensors.beside(Tensor.of(places), like),
        mask.to(DType.FLOAT32).maskedFill(mask, Double.NEGATIVE_INFINITY));
  }

  /**
   * Attention's rows. What is left over at the end of one repeats the first token, sees only
   * itself, and is dropped.
   *
   * @param tokens by place
   * @param places by token
   * @param mask {@code [rows, 1, length, length]}, to add to the scores
   */
  public record Layout(Tensor tokens, Tensor places, Tensor mask) {
    /** The same, where no token sees a later one. */
    public Layout causal() {
      Tensor later =
          DeviceTensors.beside(Tensor.ones(mask.size(2), mask.size(2)), mask).triu(1).gt(0);
      return new Layout(tokens, places, mask.maskedFill(later, Double.NEGATIVE_INFINITY));
    }

    /** From {@code [tokens, width]} to {@code [rows, heads, length, width / heads]}. */
    public Tensor split(Tensor packed, int heads) {
      return packed
          .indexSelect(0, tokens)
          .reshape(mask.size(0), mask.size(2), heads, -1)
          .transpose(1, 2);
    }

    public Tensor join(Tensor split) {
      return split.transpose(1, 2).reshape(tokens.size(0), -1).indexSelect(0, places);
    }
  }
}
