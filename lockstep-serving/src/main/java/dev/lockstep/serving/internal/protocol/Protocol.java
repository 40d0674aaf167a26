package dev.lockstep.serving.internal.protocol;

import dev.lockstep.serving.internal.batching.Query;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.util.function.Supplier;

/** One way to ask for predictions over HTTP. Any number of threads may use it. */
public interface Protocol {
  /** {@code encode} makes the response, once the query has been answered. */
  record Decoded(Query query, Supplier<Body> encode) {}

  /** Throws a {@code Refusal} or a {@code BadInputException} for a body that it cannot use. */
  Decoded decode(Body request, ServedModel model);

  Body error(int status, String message);
}
