package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Share;
import java.util.List;
import java.util.Optional;

/** The batches of a stream that the chief holds for its workers, from the step {@code first} on. */
record DrawnBatches(long first, List<List<byte[]>> batches) {
  static final DrawnBatches NONE = new DrawnBatches(0, List.of());

  /** Empty for a step that has been taken, or whose batch has not been drawn. */
  Optional<List<byte[]>> slice(long step, int part, int parts) {
    if (step < first || step >= first + batches.size()) {
      return Optional.empty();
    }
    List<byte[]> batch = batches.get((int) (step - first));
    Share own = Share.of(batch.size(), part, parts);
    return Optional.of(batch.subList((int) own.start(), (int) own.end()));
  }
}
