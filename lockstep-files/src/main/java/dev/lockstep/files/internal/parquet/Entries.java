package dev.lockstep.files.internal.parquet;

import dev.lockstep.model.internal.cells.Values;

/** A finished {@link LeafBatch}. */
final class Entries {
  final LeafType type;
  final Values values;
  final byte[] definitions;
  final byte[] repetitions;

  Entries(LeafType type, LeafBatch batch) {
    this.type = type;
    values = batch.finish();
    definitions = batch.definitions;
    repetitions = batch.repetitions;
  }
}
