package dev.lockstep.services.internal.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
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
import org.apache.arrow.flight.impl.Flight;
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
    byte[] bytes = new byte[body.available()];
    body.readNBytes(bytes, 0, bytes.length);
    return call(name, bytes);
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

  final ServerCall.Listener<InputStream> listenToAction(
      ServerCall<InputStream, Flight.Result> call, Metadata headers) {
    call.request(1);
    return new ServerCall.Listener<>() {
      private Status status = Status.INVALID_ARGUMENT.withDescription("the call has no action");

      @Override
      public void onMessage(InputStream message) {
        String name = "";
        try {
          Flight.Action action = FlightWire.parse(Flight.Action.parser(), message);
          name = action.getType();
          boolean idle = name.equals(Authentication.NO_ACTION);
          byte[] answer = idle ? new byte[0] : serve(name, action.getBody().newInput());
          call.sendHeaders(new Metadata());
          call.sendMessage(
              Flight.Result.newBuilder().setBody(UnsafeByteOperations.unsafeWrap(answer)).build());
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

  /** Each body is answered with why it was refused, or with nothing. A schema gets no answer. */
  final ServerCall.Listener<InputStream> listenToPut(
      ServerCall<InputStream, Flight.PutResult> call, Metadata headers) {
    call.sendHeaders(new Metadata());
    call.request(1);
    return new ServerCall.Listener<>() {
      @Override
      public void onMessage(InputStream message) {
        try {
          Flight.FlightData data = FlightWire.parse(Flight.FlightData.parser(), message);
          if (!data.getDataBody().isEmpty()) {
            throw new IOException("an upload has no record batches");
          } else if (!data.getAppMetadata().isEmpty()) {
            receive(data.getAppMetadata().newInput());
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
        call.sendMessage(
            Flight.PutResult.newBuilder().setAppMetadata(ByteString.copyFromUtf8(refusal)).build());
      }
    };
  }
}
