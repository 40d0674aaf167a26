package dev.lockstep.services.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Token;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall;
import io.grpc.ForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerTransportFilter;
import io.grpc.Status;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.FlightStatusCode;

/**
 * How a caller proves the token without sending it. Each connection has a challenge, which comes
 * with the refusal of its first call; the caller repeats that call, and all later ones carry the
 * answer. A client in another language may send the token itself instead, as a bearer's.
 */
final class Authentication {
  /** The action that every endpoint answers with nothing. */
  static final String NO_ACTION = "authenticate";

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> CHALLENGE =
      Metadata.Key.of("lockstep-challenge", Metadata.ASCII_STRING_MARSHALLER);

  private static final Attributes.Key<Challenge> OF_CONNECTION = Attributes.Key.create("challenge");

  private record Challenge(String text, String answer) {}

  private Authentication() {}

  private static String answer(Token token, String challenge) {
    return "Proof " + HexFormat.of().formatHex(token.prove(("call " + challenge).getBytes(UTF_8)));
  }

  /** The server's side. */
  static final class Guard extends ServerTransportFilter implements ServerInterceptor {
    private final Token token;

    Guard(Token token) {
      this.token = token;
    }

    @Override
    public Attributes transportReady(Attributes attributes) {
      String text = HexFormat.of().formatHex(Token.challenge());
      return attributes.toBuilder()
          .set(OF_CONNECTION, new Challenge(text, answer(token, text)))
          .build();
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
        ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
      Challenge challenge = requireNonNull(call.getAttributes().get(OF_CONNECTION));
      byte[] given = String.valueOf(headers.get(AUTHORIZATION)).getBytes(UTF_8);
      if (MessageDigest.isEqual(given, challenge.answer().getBytes(UTF_8))
          || MessageDigest.isEqual(given, ("Bearer " + token.secret()).getBytes(UTF_8))) {
        return next.startCall(call, headers);
      }
      Metadata trailers = new Metadata();
      trailers.put(CHALLENGE, challenge.text());
      call.close(Status.UNAUTHENTICATED.withDescription("the token is not this job's"), trailers);
      return new ServerCall.Listener<>() {};
    }
  }

  /** The caller's side. */
  static final class Prover implements ClientInterceptor {
    /** A connection may be replaced between a challenge and its answer, but not for ever. */
    private static final int MOST_ATTEMPTS = 4;

    private final Token token;
    private volatile String proof = "none";

    Prover(Token token) {
      this.token = token;
    }

    /** Makes a call, and again if it was refused with a new challenge, and so not carried out. */
    <T> T proving(Supplier<T> call) {
      for (int attempt = 1; ; attempt++) {
        String used = proof;
        try {
          return call.get();
        } catch (BadInputException e) {
          boolean challenged =
              e.getCause() instanceof FlightRuntimeException refusal
                  && refusal.status().code() == FlightStatusCode.UNAUTHENTICATED;
          if (!challenged || used.equals(proof) || attempt == MOST_ATTEMPTS) {
            throw e;
          }
        }
      }
    }

    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(
        MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
      return new ForwardingClientCall.SimpleForwardingClientCall<>(next.newCall(method, options)) {
        @Override
        public void start(ClientCall.Listener<A> listener, Metadata headers) {
          headers.put(AUTHORIZATION, proof);
          super.start(answering(listener), headers);
        }
      };
    }

    private <A> ClientCall.Listener<A> answering(ClientCall.Listener<A> listener) {
      return new ForwardingClientCallListener.SimpleForwardingClientCallListener<>(listener) {
        @Override
        public void onClose(Status status, Metadata trailers) {
          Optional.ofNullable(trailers.get(CHALLENGE))
              .ifPresent(challenge -> proof = answer(token, challenge));
          super.onClose(status, trailers);
        }
      };
    }
  }
}
