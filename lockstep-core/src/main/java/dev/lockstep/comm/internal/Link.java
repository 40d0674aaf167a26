package dev.lockstep.comm.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import org.slf4j.LoggerFactory;

/** A connection between two of a job's processes. It carries JSON objects, each with a type. */
public final class Link implements AutoCloseable {
  /** Spells "LKS1". It turns away whatever else connects, and whatever else listens. */
  private static final int MAGIC = 0x4c4b5331;

  private static final int MOST_BYTES = 32 << 20;

  private final Socket socket;
  private final DataInputStream in;
  private final DataOutputStream out;

  public Link(Socket socket) throws IOException {
    this.socket = socket;
    socket.setTcpNoDelay(true);
    in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
  }

  public static ObjectNode message(String type) {
    return Json.object().put("type", type);
  }

  public static String typeOf(JsonNode message) {
    return message.path("type").asText();
  }

  /** This end's address. */
  InetAddress ownAddress() {
    return socket.getLocalAddress();
  }

  boolean isWithinHost() {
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
    socket.setSoTimeout((int) Math.min(Integer.MAX_VALUE, deadline.toMillis()));
    int length = in.readInt() == MAGIC ? in.readInt() : -1;
    if (length < 0 || length > MOST_BYTES) {
      throw new IOException("what answers there is not Lockstep");
    }
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) {
      throw new EOFException();
    }
    return Json.MAPPER.readTree(bytes);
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
