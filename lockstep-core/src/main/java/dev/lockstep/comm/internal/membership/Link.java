package dev.lockstep.comm.internal.membership;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.slf4j.LoggerFactory;

/** A connection between two of a job's processes. It carries JSON objects, each with a type. */
public final class Link implements AutoCloseable {
  public static final String FAILURE = "failure";

  /** Spells "LKS1", in front of every message. */
  private static final int MAGIC = 0x4c4b5331;

  private static final int MOST_BYTES = 32 << 20;

  /** Goes on reading when it was this process's own suspension that used up the time. */
  private final class Input extends FilterInputStream {
    Input(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      for (long start = RunningTime.now(); ; ) {
        try {
          return in.read(bytes, offset, length);
        } catch (SocketTimeoutException e) {
          if (RunningTime.hasPassed(Duration.ofMillis(socket.getSoTimeout() / 2), start)) {
            throw e;
          }
        }
      }
    }
  }

  private final Socket socket;
  private final DataInputStream in;
  private final DataOutputStream out;
  private volatile Token proved = Token.NONE;

  Link(Socket socket) throws IOException {
    this.socket = socket;
    socket.setTcpNoDelay(true);
    in = new DataInputStream(new BufferedInputStream(new Input(socket.getInputStream())));
    out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
  }

  /** Connects to an {@link Acceptor}, and proves one of the tokens to it, as it does in turn. */
  public static Link open(
      InetSocketAddress address, Duration connecting, Function<Link, List<Token>> tokens)
      throws IOException {
    Socket socket = new Socket(Proxy.NO_PROXY);
    try {
      socket.connect(address, (int) connecting.toMillis());
      Link link = new Link(socket);
      link.proved = Handshake.offer(link, () -> tokens.apply(link));
      return link;
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }

  /** The other end of {@link #open}. */
  void accept(List<Token> tokens) throws IOException {
    proved = Handshake.check(this, tokens);
  }

  /** The token that both ends have proved. */
  public Token proved() {
    return proved;
  }

  /** Hides a secret from all but the other end, or reveals it there. A salt serves one secret. */
  public byte[] mask(byte[] secret, String salt) {
    byte[] masked = proved.prove(("mask " + salt).getBytes(StandardCharsets.UTF_8));
    for (int at = 0; at < masked.length; at++) {
      masked[at] ^= secret[at];
    }
    return masked;
  }

  public static ObjectNode message(String type) {
    return Json.object().put("type", type);
  }

  public static JsonNode message(Failure failure) {
    return message(FAILURE).set(FAILURE, failure.toJson());
  }

  public static Failure failureIn(JsonNode message) {
    return Failure.fromJson(message.path(FAILURE));
  }

  public static String typeOf(JsonNode message) {
    return message.path("type").asText();
  }

  /** This end's address. */
  public InetAddress ownAddress() {
    return socket.getLocalAddress();
  }

  public boolean isWithinHost() {
    return socket.getInetAddress().isLoopbackAddress()
        || socket.getInetAddress().equals(ownAddress());
  }

  /** A link that has broken is noticed by its reader, so a failure here is passed over. */
  public synchronized void send(JsonNode message) {
    try {
      byte[] bytes = Json.MAPPER.writeValueAsBytes(message);
      out.writeInt(MAGIC);
      out.writeInt(bytes.length);
      out.write(bytes);
      out.flush();
    } catch (IOException e) {
      LoggerFactory.getLogger(Link.class).debug("cannot send to {}", socket, e);
    }
  }

  /** With a deadline of zero it waits until the link is closed. */
  public JsonNode receive(Duration deadline) throws IOException {
    setDeadline(deadline);
    int length = in.readInt() == MAGIC ? in.readInt() : -1;
    if (length < 0 || length > MOST_BYTES) {
      throw new IOException("what answers there is not Lockstep");
    }
    return Json.MAPPER.readTree(read(length, deadline));
  }

  synchronized void write(byte[]... parts) throws IOException {
    for (byte[] part : parts) {
      out.write(part);
    }
    out.flush();
  }

  byte[] read(int length, Duration deadline) throws IOException {
    setDeadline(deadline);
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      throw new EOFException();
    }
    return bytes;
  }

  private void setDeadline(Duration deadline) throws IOException {
    socket.setSoTimeout((int) Math.min(Integer.MAX_VALUE, deadline.toMillis()));
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(Link.class).debug("cannot close {}", socket, e);
    }
  }
}
