package dev.lockstep.launch;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Runs on every rank. It is serialised, with all that it captures, and so is its result. */
@FunctionalInterface
public interface RankFunction<T extends @Nullable Object> extends Serializable {
  T apply(Rank rank) throws Exception;
}
