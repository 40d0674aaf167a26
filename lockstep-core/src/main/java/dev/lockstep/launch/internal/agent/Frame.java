package dev.lockstep.launch.internal.agent;

import dev.lockstep.internal.Packet;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * One message between the launcher and an agent. Towards the agent it is plain bytes. From the
 * agent it is a line of Base64 after a mark, because login scripts and mpirun write to that stream
 * too.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Frame(Type type, List<String> words, byte[] data) {
  /** The most bytes of a file or of output that one frame carries. */
  public static final int PIECE_BYTES = 1 << 16;

  private static final String MARK = "@lockstep:";

  /** What a frame says, and its words. */
  public enum Type {
    /** Down. Its acknowledgement is the agent's heartbeat. */
    BEAT,
    /** Down: path, size, time and key of each file. The answer lists the paths that are lacking. */
    OFFER,
    /** Either way: the next bytes of a file. */
    PIECE,
    /** Either way: path, and downwards a key. The pieces since the last one were that file. */
    FILE,
    /** Down: a path. The answer has a word if it exists on the host. */
    EXISTS,
    /** Down: the folders of the mirror whose changes are to be sent back. It is answered. */
    RETURN,
    /** Down: send those changes now, and then answer. */
    FLUSH,
    /** Either way: the content of the rendezvous file. */
    RENDEZVOUS,
    /**
     * Down: rank, folder, the count of variables, their names and values, and the JVM's arguments.
     * Its data is the job's token, unless a variable names one.
     */
    START,
    /** Down: SIGTERM for every rank. */
    STOP,
    /** Down: SIGKILL for the rank that it names, or else for every rank. */
    KILL,
    /** Either way: a rank, and the new content of one side of its mailbox. */
    MAIL,
    /** Up: the agent's scratch folder. */
    HELLO,
    /** Up: so many more bytes have been read. */
    ACK,
    /** Up. */
    ANSWER,
    /** Up: a rank, and its standard output. */
    OUT,
    /** Up: a rank, and its standard error. */
    ERR,
    /** Up: a rank and its exit status, with its report. */
    EXIT,
    /** Up: a rank that has been stopped for too long. */
    FROZEN,
    /** Up: the files since the last such frame now count, and those named here are gone. */
    COMMIT,
    /** Up: forget the files since the last commit. */
    ROLLBACK,
    /** Up, or made up by the launcher: why this host is of no more use. */
    LOST
  }

  public static Frame of(Type type, Object... words) {
    return new Frame(type, Arrays.stream(words).map(String::valueOf).toList(), new byte[0]);
  }

  public static Frame of(Type type, List<String> words) {
    return new Frame(type, words, new byte[0]);
  }

  public Frame with(byte[] bytes) {
    return new Frame(type, words, bytes);
  }

  public String word(int index) {
    return words.get(index);
  }

  public int number(int index) {
    return Integer.parseInt(words.get(index));
  }

  public byte[] encode() {
    Packet packet = new Packet().put(type.name()).put(data);
    words.forEach(packet::put);
    return new Packet().put(packet.bytes()).bytes();
  }

  public static Frame read(DataInputStream in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    Packet.Reader packet = new Packet.Reader(bytes);
    Type type = Type.valueOf(packet.text());
    byte[] data = packet.bytes();
    List<String> words = new ArrayList<>();
    while (packet.hasMore()) {
      words.add(packet.text());
    }
    return new Frame(type, words, data);
  }

  byte[] toLine() {
    return (MARK + Base64.getEncoder().encodeToString(encode()) + "\n")
        .getBytes(StandardCharsets.US_ASCII);
  }

  /** Empty for a line that something else wrote. */
  public static Optional<Frame> ofLine(String line) throws IOException {
    int mark = line.indexOf(MARK);
    if (mark < 0) {
      return Optional.empty();
    }
    byte[] bytes = Base64.getDecoder().decode(line.substring(mark + MARK.length()).strip());
    return Optional.of(read(new DataInputStream(new ByteArrayInputStream(bytes))));
  }
}
