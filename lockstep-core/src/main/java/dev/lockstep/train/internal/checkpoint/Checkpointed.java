package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A part of a run that a checkpoint holds. Its form fits any layout. */
public interface Checkpointed {
  /** Takes tensors for a checkpoint's files, and has copied each on return. */
  interface Copies {
    void add(String file, String name, Tensor values);
  }

  /** Rank 0 calls it, in a scope that lasts until {@link #afterCopy}. */
  void save(ObjectNode state, Map<String, byte[]> files);

  /**
   * What each rank has a share of, if anything, such as "the stream". All must then call {@link
   * #save} and {@link #afterCopy}, and a lost rank takes its share with it. It is the same on any
   * layout.
   */
  default Optional<String> divided() {
    return Optional.empty();
  }

  /** On rank 0, before any rank restores: why this is not the run that was saved. */
  default Optional<String> obstacle(JsonNode state) {
    return Optional.empty();
  }

  /** All ranks call it. */
  void restore(JsonNode state, Map<String, byte[]> files);

  /** Views by file name, which are read after {@link #save} and filled after {@link #restore}. */
  default Map<String, Tensors> tensors() {
    return Map.of();
  }

  /**
   * For tensors of which each rank holds a share. All ranks call it after {@link #save}, and rank 0
   * gives each of them to {@code into}.
   */
  default void gather(Copies into) {}

  /**
   * Gives each rank its share again, after the {@link #tensors}. All call it, and rank 0 has the
   * checkpoint.
   */
  default void scatter(JsonNode state, Optional<StoredCheckpoint> from) {}

  /** If other processes write some of it: has them do so, and gives their files' checksums. */
  default Optional<Function<Path, Map<String, Long>>> shards() {
    return Optional.empty();
  }

  /** Once the {@link #tensors} have been read or filled. */
  default void afterCopy() {}
}
