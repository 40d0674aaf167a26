package dev.lockstep.services.internal.rpc;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Spelling;
import java.nio.BufferUnderflowException;
import org.apache.arrow.flight.Action;
import org.apache.arrow.flight.CallStatus;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Result;
import org.slf4j.LoggerFactory;

/** Serves {@link Calls} as Flight's actions. */
public abstract class Actions extends NoOpFlightProducer implements Calls {
  public static Actions of(Calls calls) {
    return new Actions() {
      @Override
      public byte[] call(String name, byte[] body) {
        return calls.call(name, body);
      }
    };
  }

  @Override
  public final void doAction(CallContext context, Action action, StreamListener<Result> listener) {
    try {
      listener.onNext(new Result(call(action.getType(), action.getBody())));
      listener.onCompleted();
    } catch (RuntimeException | Error e) {
      listener.onError(statusOf(e, action.getType()));
    }
  }

  /** What the caller hears of an exception. */
  protected static FlightRuntimeException statusOf(Throwable e, String call) {
    if (e instanceof BufferUnderflowException) {
      return CallStatus.INVALID_ARGUMENT
          .withDescription("the call " + Spelling.quote(call) + " is malformed")
          .toRuntimeException();
    }
    LoggerFactory.getLogger(Actions.class).debug("refusing {}", call, e);
    return (e instanceof BadInputException ? CallStatus.INVALID_ARGUMENT : CallStatus.INTERNAL)
        .withDescription(e instanceof LockstepException ? e.getMessage() : e.toString())
        .toRuntimeException();
  }
}
