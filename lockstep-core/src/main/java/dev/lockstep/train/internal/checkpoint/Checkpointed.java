package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A part of a run that a checkpoint holds. Its form fits any layout. */
public interface Checkpointed {
  /** Rank 0 calls it, in a scope that lasts until {@link #afterCopy}. */
  void save(ObjectNode state, Map<String, byte[]> files);

  /** Whether the other ranks have some of it, and so must call {@link #save} too. */
  default boolean isOnEveryRank() {
    return false;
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

  /** If other processes write some of it: has them do so, and gives their files' checksums. */
  default Optional<Function<Path, Map<String, Long>>> shards() {
    return Optional.empty();
  }

  /** Once the {@link #tensors} have been read or filled. */
  default void afterCopy() {}
}
