package dev.lockstep.services.internal.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import io.grpc.HasByteBuffer;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/**
 * Flight's {@code DoAction} with one result, and its {@code DoPut} of metadata alone. Flight's own
 * client and server copy a body three times each; here it goes from its array to the transport, and
 * is read where it arrived.
 */
final class FlightWire {
  static final MethodDescriptor<Flight.Action, Flight.Result> ACTION =
      FlightServiceGrpc.getDoActionMethod().toBuilder()
          .setType(MethodDescriptor.MethodType.UNARY)
          .build();
  static final MethodDescriptor<Flight.FlightData, Flight.PutResult> PUT =
      FlightServiceGrpc.getDoPutMethod();

  private FlightWire() {}

  /** The server's view of a method. It may {@link #parse} a request until its callback returns. */
  static <A> MethodDescriptor<InputStream, A> served(MethodDescriptor<?, A> method) {
    return method.toBuilder(new Receiving<>(request -> request), method.getResponseMarshaller())
        .build();
  }

  /** The caller's view of {@link #ACTION}, which has the result's body. */
  static MethodDescriptor<Flight.Action, byte[]> called() {
    Decoder<byte[]> body = in -> parse(Flight.Result.parser(), in).getBody().toByteArray();
    return ACTION.toBuilder(ACTION.getRequestMarshaller(), new Receiving<>(body)).build();
  }

  /** The message's fields of bytes are views of the transport's buffers. */
  static <M> M parse(Parser<M> parser, InputStream message) throws IOException {
    List<ByteString> pieces = new ArrayList<>();
    if (message instanceof HasByteBuffer buffers && buffers.byteBufferSupported()) {
      // Unless there is a mark, a buffer is released once it has been passed.
      message.mark(Integer.MAX_VALUE);
      while (message.available() > 0) {
        ByteString piece = UnsafeByteOperations.unsafeWrap(buffers.getByteBuffer());
        pieces.add(piece);
        message.skipNBytes(piece.size());
      }
    } else {
      pieces.add(ByteString.readFrom(message));
    }
    CodedInputStream fields = ByteString.copyFrom(pieces).newCodedInput();
    fields.enableAliasing(true);
    return parser.parseFrom(fields);
  }

  private interface Decoder<T> {
    T read(InputStream message) throws IOException;
  }

  private record Receiving<T>(Decoder<T> decoder) implements MethodDescriptor.Marshaller<T> {
    @Override
    public InputStream stream(T value) {
      throw new UnsupportedOperationException("this side only receives");
    }

    @Override
    public T parse(InputStream message) {
      try {
        return decoder.read(message);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
