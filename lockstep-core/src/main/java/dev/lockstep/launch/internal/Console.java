package dev.lockstep.launch.internal;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.text.ControlCharacters;
import dev.lockstep.launch.internal.agent.Frame;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/**
 * Where the ranks' output goes: all of it to their logs, every rank's standard output to ours, and
 * rank 0's standard error, with the progress, to ours.
 */
public final class Console implements AutoCloseable {
  private static final int LONGEST_LINE = 1 << 16;

  /** A progress bar's drawings, each of which the next one erases. */
  private static final Pattern BAR = Pattern.compile("\r\033\\[K(?:[^\r\n]*+(?!\n))?");

  private final Path folder;
  private final OutputStream out = System.out;
  private final OutputStream err = System.err;
  private final FolderLock lock;
  private final Map<Integer, Tail> tails = new HashMap<>();
  private final Map<Integer, String> unfinished = new HashMap<>();

  /** One job at a time can have the folder of the logs. */
  public Console(Path folder) {
    this.folder = folder;
    Disk.createFolder(folder);
    lock = FolderLock.claim(folder, Duration.ZERO);
  }

  public static Path logOf(Path folder, int rank) {
    return folder.resolve("rank-" + rank + ".log");
  }

  /** A log is not worth ending the job for, nor waiting for, as one would for a FIFO. */
  public static void append(Path log, byte[] bytes) {
    try {
      if (!Files.exists(log)) {
        Files.createDirectories(log.resolveSibling(""));
      } else if (!Files.isRegularFile(log)) {
        return;
      }
      Files.write(log, bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      LoggerFactory.getLogger(Console.class).debug("cannot write to {}", log, e);
    }
  }

  Path logOf(int rank) {
    return logOf(folder, rank);
  }

  /** A line from the launcher itself. */
  synchronized void note(Notice notice) {
    write(err, bytesAsText(notice.line() + "\n"));
    log(0, notice.line() + "\n");
  }

  synchronized void log(int rank, String text) {
    append(rank, bytesAsText(ControlCharacters.escape(text)));
  }

  /** Bytes are held as Latin-1 text, so a character that two frames divide comes through whole. */
  synchronized void take(int rank, Frame frame, String mirror) {
    String raw = new String(frame.data(), StandardCharsets.ISO_8859_1);
    String text = mirror.isEmpty() ? raw : raw.replace(bytesAsText(mirror), "");
    String lasting = BAR.matcher(text).replaceAll("");
    append(rank, lasting);
    if (frame.type() == Frame.Type.OUT) {
      String all = unfinished.getOrDefault(rank, "") + text;
      int end = all.length() > LONGEST_LINE ? all.length() : all.lastIndexOf('\n') + 1;
      write(out, all.substring(0, end));
      unfinished.put(rank, all.substring(end));
    } else if (rank == 0) {
      write(err, text);
    } else {
      tails
          .computeIfAbsent(rank, none -> new Tail())
          .add(new String(lasting.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8));
    }
  }

  /** Call when a rank has ended. Returns the end of its standard error, unless that was shown. */
  synchronized String finish(int rank) {
    write(out, Objects.requireNonNullElse(unfinished.remove(rank), ""));
    Tail tail = tails.remove(rank);
    return tail == null ? "" : tail.quoted();
  }

  @Override
  public void close() {
    lock.close();
  }

  private void append(int rank, String bytes) {
    append(logOf(rank), bytes.getBytes(StandardCharsets.ISO_8859_1));
  }

  private static void write(OutputStream stream, String bytes) {
    try {
      stream.write(bytes.getBytes(StandardCharsets.ISO_8859_1));
      stream.flush();
    } catch (IOException e) {
      LoggerFactory.getLogger(Console.class).debug("nobody reads the output", e);
    }
  }

  private static String bytesAsText(String text) {
    return new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1);
  }
}
