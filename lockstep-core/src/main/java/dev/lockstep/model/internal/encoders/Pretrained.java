package dev.lockstep.model.internal.encoders;

import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** A {@link ColumnEncoder} that can start from what a column's {@code encoder} names. */
public interface Pretrained {
  /** The safetensors file, given that path. */
  Path weightsAt(Path encoder);

  /**
   * Which of that file's tensors is one of its weights or buffers. Empty for one that may start
   * afresh.
   */
  Optional<String> storedName(String own, Set<String> stored);
}
