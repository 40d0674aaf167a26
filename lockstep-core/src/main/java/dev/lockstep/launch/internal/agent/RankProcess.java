package dev.lockstep.launch.internal.agent;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Mailbox;
import dev.lockstep.internal.Token;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** One rank's JVM, whose output and end an agent reports. */
final class RankProcess {
  private static final Duration LAST_WORDS = Duration.ofSeconds(1);

  private final int rank;
  private final Process process;
  private final Consumer<Frame> up;
  private final Mailbox mailbox;
  private byte[] collected = new byte[0];
  private long stoppedTicks;

  /** See {@link Frame.Type#START}. */
  RankProcess(Frame order, Path scratch, Consumer<Frame> up) throws IOException {
    this.up = up;
    rank = order.number(0);
    int arguments = 3 + 2 * order.number(2);
    List<String> command = new ArrayList<>(order.words().subList(arguments, order.words().size()));
    command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
    Path folder = Files.createDirectories(new File(order.word(1)).getCanonicalFile().toPath());
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    Map<String, String> variables = builder.environment();
    for (int word = 3; word < arguments; word += 2) {
      variables.put(order.word(word), order.word(word + 1));
    }
    String libraries = variables.remove(Agent.LIBRARIES_VARIABLE);
    if (libraries != null) {
      String own = variables.getOrDefault(Agent.LIBRARY_PATH, "");
      boolean adds = !own.isEmpty() && !own.equals(libraries);
      variables.put(Agent.LIBRARY_PATH, adds ? libraries + ":" + own : libraries);
    }
    Path report = scratch.resolve("report-" + rank);
    Files.deleteIfExists(report);
    mailbox = new Mailbox(scratch.resolve("mail-" + rank).toString());
    Files.deleteIfExists(mailbox.toRank());
    Files.deleteIfExists(mailbox.fromRank());
    variables.put(Mailbox.VARIABLE, mailbox.stem());
    // A platform takes that file for the word of the process that it started.
    variables.remove("TF_WRITE_WORKER_STATUS_FILE");
    variables.put(Agent.REPORT_VARIABLE, report.toString());
    variables.put(Agent.PID_VARIABLE, Long.toString(ProcessHandle.current().pid()));
    if (order.data().length > 0) {
      // A temporary file is its owner's alone from the start.
      Path token = Files.write(Files.createTempFile(scratch, "token-", ""), order.data());
      variables.put(Token.VARIABLE, token.toString());
    }
    process = builder.start();
    process.getOutputStream().close();
    CompletableFuture<Void> output =
        CompletableFuture.allOf(
            Daemons.run("output-" + rank, () -> forward(Frame.Type.OUT, process.getInputStream())),
            Daemons.run("output-" + rank, () -> forward(Frame.Type.ERR, process.getErrorStream())));
    Daemons.start("rank-" + rank, () -> reportEnd(output, report));
  }

  boolean isAlive() {
    return process.isAlive();
  }

  /** Through the handle, which leaves the streams open. */
  void stop() {
    process.toHandle().destroy();
  }

  void kill() {
    if (process.isAlive()) {
      List<ProcessHandle> descendants = process.descendants().toList();
      process.toHandle().destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
  }

  void deliver(byte[] mail) throws IOException {
    Mailbox.write(mailbox.toRank(), mail);
  }

  /** Passes on what the rank has to say, if that is new. */
  void collectMail() {
    byte[] mail = Mailbox.read(mailbox.fromRank());
    if (mail.length > 0 && !Arrays.equals(mail, collected) && process.isAlive()) {
      collected = mail;
      up.accept(Frame.of(Frame.Type.MAIL, rank).with(mail));
    }
  }

  void awaitDeath() {
    Daemons.endsWithin(process.onExit(), LAST_WORDS);
  }

  /** Peers notice that too, but a rank may have none, or not have met them yet. */
  void checkFrozen(long limit) {
    try {
      String stat =
          process.isAlive() ? Files.readString(Path.of("/proc/" + process.pid() + "/stat")) : "";
      stoppedTicks = stat.startsWith(") T", stat.lastIndexOf(')')) ? stoppedTicks + 1 : 0;
    } catch (IOException e) {
      stoppedTicks = 0;
    }
    if (stoppedTicks == limit) {
      up.accept(Frame.of(Frame.Type.FROZEN, rank));
    }
  }

  private void forward(Frame.Type type, InputStream stream) {
    byte[] piece = new byte[Frame.PIECE_BYTES];
    try (stream) {
      for (int length = stream.read(piece); length >= 0; length = stream.read(piece)) {
        up.accept(Frame.of(type, rank).with(Arrays.copyOf(piece, length)));
      }
    } catch (IOException e) {
      // The rank's end is reported anyway.
    }
  }

  /** A process that the rank started may hold the streams open, so they get only a moment. */
  private void reportEnd(Future<?> output, Path report) {
    try {
      int status = process.waitFor();
      Daemons.endsWithin(output, LAST_WORDS);
      up.accept(
          Frame.of(Frame.Type.EXIT, rank, status)
              .with(Files.exists(report) ? Files.readAllBytes(report) : new byte[0]));
    } catch (IOException | InterruptedException | OutOfMemoryError e) {
      up.accept(Frame.of(Frame.Type.LOST, "cannot read the report of rank " + rank + ": " + e));
    }
  }
}
