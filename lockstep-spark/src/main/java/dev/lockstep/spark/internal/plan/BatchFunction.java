package dev.lockstep.spark.internal.plan;

import java.io.Serializable;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * A deterministic function from one struct to another, which is faster on many rows at once. Plans
 * compare it with {@code equals}, and show its {@code toString}.
 */
public interface BatchFunction extends Serializable {
  /** Takes rows on one thread. Their results come in the same order, at the latest on a flush. */
  interface Batcher {
    /** The caller may overwrite {@code arguments} afterwards. */
    void add(InternalRow arguments);

    void flush();
  }

  StructType resultType();

  /** {@code rows} is how many will come, at most. */
  Batcher open(StructType argumentType, long rows, Consumer<InternalRow> results);
}
