package dev.lockstep.services.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Spelling;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import org.apache.arrow.flight.CallStatus;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.grpc.StatusUtils;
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

  /** Override it to read a large body where it arrived. All of the body is available at once. */
  protected byte[] serve(String name, InputStream body) throws IOException {
    return call(name, FlightWire.rest(body));
  }

  /** Takes one body of an {@link Upload}. */
  protected void receive(InputStream body) throws IOException {
    throw new BadInputException("this service takes no upload");
  }

  /** What the caller hears of an exception. */
  protected static FlightRuntimeException statusOf(Throwable e, String call) {
    if (e instanceof BufferUnderflowException || e instanceof IOException) {
      return CallStatus.INVALID_ARGUMENT
          .withDescription("the call " + Spelling.quote(call) + " is malformed")
          .toRuntimeException();
    }
    LoggerFactory.getLogger(Actions.class).debug("refusing {}", call, e);
    return (e instanceof BadInputException ? CallStatus.INVALID_ARGUMENT : CallStatus.INTERNAL)
        .withDescription(e instanceof LockstepException ? e.getMessage() : e.toString())
        .toRuntimeException();
  }

  final ServerCall.Listener<InputStream> listenToAction(ServerCall<InputStream, InputStream> call) {
    call.request(1);
    return new ServerCall.Listener<>() {
      private Status status = Status.INVALID_ARGUMENT.withDescription("the call has no action");

      @Override
      public void onMessage(InputStream action) {
        String name = "";
        try {
          name = FlightWire.nameOf(action);
          byte[] answer = name.equals(Authentication.NO_ACTION) ? new byte[0] : serve(name, action);
          call.sendHeaders(new Metadata());
          call.sendMessage(FlightWire.result(answer));
          status = Status.OK;
        } catch (IOException | RuntimeException | Error e) {
          status = StatusUtils.toGrpcStatus(statusOf(e, name).status());
        }
      }

      @Override
      public void onHalfClose() {
        call.close(status, new Metadata());
      }
    };
  }

  /** Each body is answered with why it was refused, or with nothing. */
  final ServerCall.Listener<InputStream> listenToPut(ServerCall<InputStream, InputStream> call) {
    call.sendHeaders(new Metadata());
    call.request(1);
    return new ServerCall.Listener<>() {
      @Override
      public void onMessage(InputStream data) {
        try {
          if (FlightWire.enterMetadata(data)) {
            receive(data);
            answer("");
          }
        } catch (IOException | RuntimeException | Error e) {
          answer(statusOf(e, "DoPut").status().description());
        }
        call.request(1);
      }

      @Override
      public void onHalfClose() {
        call.close(Status.OK, new Metadata());
      }

      private void answer(String refusal) {
        call.sendMessage(FlightWire.result(refusal.getBytes(UTF_8)));
      }
    };
  }
}
