package dev.lockstep.serving.internal.batching;

import org.eclipse.jetty.http.HttpStatus;

/** A request that gets no answer. The message is for its client. */
public final class Refusal extends RuntimeException {
  public final int status;

  /** {@code status} is one of HTTP's. */
  public Refusal(int status, String message) {
    super(message, null, false, false);
    this.status = status;
  }

  public static Refusal badRequest(String message) {
    return new Refusal(HttpStatus.BAD_REQUEST_400, message);
  }

  public static Refusal tooLarge(String message) {
    return new Refusal(HttpStatus.PAYLOAD_TOO_LARGE_413, message);
  }

  public static Refusal unavailable(String message) {
    return new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, message);
  }
}
