package dev.lockstep.comm.internal.membership;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.StoppedException;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.Comparator;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Why a job ended early, in a form that travels between processes.
 *
 * @param rank the one at fault, or the first to say so
 * @param trace the stack of an exception that has no message for users; otherwise empty
 * @param suspension null unless training has saved and stopped
 */
public record Failure(
    Kind kind, int rank, String message, String trace, @Nullable Suspension suspension) {
  /** After the first failure, how long an onlooker gives the other ranks to say what they know. */
  public static final Duration SETTLING = Duration.ofSeconds(2);

  private static final int LONGEST_TEXT = 20_000;

  /** The earlier a kind, the more it explains those after it. */
  public enum Kind {
    BAD_INPUT(2),
    /** It would happen again, as a loss that is not finite does. */
    LASTING(1),
    ERROR(1),
    /** The process ended without a word. */
    DIED(1),
    /** It is frozen or cut off, and may still be there. */
    SILENT(1),
    /** It closed its communicator early, usually because of an exception. */
    LEFT(1),
    STOPPED(75);

    private final int status;

    Kind(int status) {
      this.status = status;
    }

    public int exitStatus() {
      return status;
    }
  }

  /** The exception that stands for a failure on every rank. */
  public static final class Thrown extends LockstepException {
    private final transient Failure failure;
    private final boolean echo;

    private Thrown(Failure failure, boolean echo, @Nullable Throwable cause) {
      super(
          failure.message()
              + (cause != null || failure.trace().isEmpty() ? "" : "\n" + failure.trace()),
          cause);
      this.failure = failure;
      this.echo = echo;
    }
  }

  public Failure(Kind kind, int rank, String message) {
    this(kind, rank, message, "", null);
  }

  /**
   * What an exception says, or the failure that it already stands for. {@code who} may be empty.
   */
  public static Failure of(Throwable thrown, int rank, String who) {
    Optional<Failure> known = behind(thrown);
    if (known.isPresent()) {
      return known.get();
    }
    boolean joint = causes(thrown).anyMatch(CollectiveError.class::isInstance);
    Kind kind = joint ? Kind.LASTING : Kind.ERROR;
    if (thrown instanceof StoppedException) {
      kind = Kind.STOPPED;
    } else if (thrown instanceof BadInputException) {
      kind = Kind.BAD_INPUT;
    }
    String what =
        thrown instanceof LockstepException
            ? String.valueOf(thrown.getMessage())
            : thrown.toString();
    StringWriter trace = new StringWriter();
    if (kind == Kind.ERROR) {
      causes(thrown)
          .filter(cause -> !(cause instanceof LockstepException))
          .findFirst()
          .filter(cause -> !(cause instanceof IOException))
          .ifPresent(cause -> cause.printStackTrace(new PrintWriter(trace)));
    }
    String message = joint || kind == Kind.STOPPED || who.isEmpty() ? what : who + ": " + what;
    return new Failure(kind, rank, cut(message), cut(trace.toString().stripTrailing()), null);
  }

  /** The failure that the ranks have agreed on, if the exception stands for one. */
  public static Optional<Failure> behind(Throwable thrown) {
    return standIn(thrown).map(each -> each.failure);
  }

  /** Whether another rank reports this exception's failure, so that this one need not. */
  public static boolean isEcho(Throwable thrown) {
    return standIn(thrown).map(each -> each.echo).orElse(false);
  }

  /** Of the reports that several ranks have made, the first of those that explain most. */
  public static Optional<Failure> firstCause(Stream<Failure> reports) {
    return reports.min(Comparator.comparing(Failure::kind));
  }

  /** Whether its rank is gone or out of reach, and so cannot report it. */
  @JsonIgnore
  public boolean isLoss() {
    return kind == Kind.DIED || kind == Kind.SILENT;
  }

  /** Whether starting again may help. */
  @JsonIgnore
  public boolean isTransient() {
    return kind != Kind.BAD_INPUT && kind != Kind.LASTING && kind != Kind.STOPPED;
  }

  public Failure withMessage(String other) {
    return new Failure(kind, rank, other, trace, suspension);
  }

  /** {@code cause} is the original exception, on the rank that has it. */
  public LockstepException toException(boolean echo, @Nullable Throwable cause) {
    Thrown thrown = new Thrown(this, echo, cause);
    return switch (kind) {
      case BAD_INPUT -> new BadInputException(message, thrown);
      case STOPPED -> (LockstepException) new StoppedException(message).initCause(thrown);
      default -> thrown;
    };
  }

  public JsonNode toJson() {
    return Json.MAPPER.valueToTree(this);
  }

  public static Failure fromJson(JsonNode json) {
    return Json.MAPPER.convertValue(json, Failure.class);
  }

  private static Optional<Thrown> standIn(Throwable thrown) {
    return causes(thrown).filter(Thrown.class::isInstance).map(Thrown.class::cast).findFirst();
  }

  private static Stream<Throwable> causes(Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause).limit(32);
  }

  private static String cut(String text) {
    return text.length() > LONGEST_TEXT ? text.substring(0, LONGEST_TEXT) + "..." : text;
  }
}
