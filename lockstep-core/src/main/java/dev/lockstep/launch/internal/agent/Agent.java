package dev.lockstep.launch.internal.agent;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Mailbox;
import dev.lockstep.internal.Signals;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * Starts a host's ranks and speaks for them, over its standard input and output. When that input
 * ends or falls silent, the launcher is gone: it kills the ranks, clears up and exits.
 */
public final class Agent {
  public static final String MIRROR = "mirror";
  public static final String RENDEZVOUS = "rendezvous";
  public static final String REPORT_VARIABLE = "LOCKSTEP_REPORT_FILE";
  public static final String PID_VARIABLE = "LOCKSTEP_AGENT_PID";

  public static final String LIBRARY_PATH = "LD_LIBRARY_PATH";

  /** The launcher's library path, which goes in front of the host's own. */
  public static final String LIBRARIES_VARIABLE = "LOCKSTEP_LAUNCHER_LIBRARIES";

  static final Duration TICK = Duration.ofMillis(50);

  private final Scratch scratch;
  private final long silenceTicks;
  private final OutputStream up = new FileOutputStream(FileDescriptor.out);
  private final BlockingQueue<Frame> commands = new LinkedBlockingQueue<>(256);
  private final Map<Integer, RankProcess> ranks = new ConcurrentHashMap<>();
  private final AtomicLong silentTicks = new AtomicLong();
  private final Semaphore unacknowledged = new Semaphore(0);
  private final FileMirror mirror;
  private final OutputUploader uploader;

  private Agent(Scratch scratch, Duration silence) {
    this.scratch = scratch;
    silenceTicks = silence.dividedBy(TICK);
    mirror = new FileMirror(scratch.folder().resolve(MIRROR));
    uploader = new OutputUploader(mirror, this::send);
  }

  /**
   * Takes its scratch folder, the milliseconds of silence that it bears, and whether it is remote.
   */
  public static void main(String[] arguments) throws IOException {
    Agent agent =
        new Agent(
            new Scratch(Path.of(arguments[0]).toAbsolutePath()),
            Duration.ofMillis(Long.parseLong(arguments[1])));
    // A scheduler signals every process of a job. The ranks then need this one until they have
    // saved.
    try (Signals ignored = Signals.trap(name -> {})) {
      Runtime.getRuntime().addShutdownHook(new Thread(agent::end));
      Daemons.start("commands", agent::execute);
      Daemons.start("acknowledgements", agent::acknowledge);
      Daemons.start("poll", agent::poll);
      if (Boolean.parseBoolean(arguments[2])) {
        Daemons.start("silence", agent::awaitSilence);
      }
      agent.send(Frame.of(Frame.Type.HELLO, agent.scratch.folder()));
      agent.listen();
    } finally {
      agent.end();
    }
  }

  private void listen() {
    InputStream acknowledged =
        new FilterInputStream(new FileInputStream(FileDescriptor.in)) {
          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            int count = in.read(bytes, offset, length);
            silentTicks.set(0);
            unacknowledged.release(Math.max(0, count));
            return count;
          }
        };
    try (DataInputStream down =
        new DataInputStream(new BufferedInputStream(acknowledged, Frame.PIECE_BYTES))) {
      while (true) {
        Frame frame = Frame.read(down);
        if (frame.type() != Frame.Type.BEAT) {
          commands.put(frame);
        }
      }
    } catch (IOException | InterruptedException e) {
      // The launcher has gone.
    }
  }

  /** Not the listener's job: a launcher that is slow to read would make it deaf. */
  private void acknowledge() {
    while (true) {
      unacknowledged.acquireUninterruptibly();
      send(Frame.of(Frame.Type.ACK, 1 + unacknowledged.drainPermits()));
    }
  }

  private void execute() {
    try {
      while (true) {
        execute(commands.take());
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      send(Frame.of(Frame.Type.LOST, e));
    }
  }

  private void execute(Frame command) throws IOException {
    switch (command.type()) {
      case OFFER -> answer(mirror.lacking(command.words()));
      case PIECE -> mirror.append(command.data());
      case FILE -> mirror.store(command.word(0), command.word(1));
      case EXISTS ->
          answer(command.words().stream().filter(path -> Files.exists(Path.of(path))).toList());
      case RETURN -> {
        uploader.follow(command.words());
        answer(List.of());
      }
      case FLUSH -> {
        uploader.flush();
        answer(List.of());
      }
      case RENDEZVOUS -> Mailbox.write(scratch.folder().resolve(RENDEZVOUS), command.data());
      case START -> start(command);
      case STOP -> ranks.values().forEach(RankProcess::stop);
      case KILL -> addressed(command).forEach(RankProcess::kill);
      case MAIL -> {
        for (RankProcess rank : addressed(command)) {
          rank.deliver(command.data());
        }
      }
      default -> throw new IOException("the agent does not know the order " + command.type());
    }
  }

  private List<RankProcess> addressed(Frame command) {
    return command.words().isEmpty()
        ? List.copyOf(ranks.values())
        : Stream.ofNullable(ranks.get(command.number(0))).toList();
  }

  private synchronized void start(Frame command) throws IOException {
    ranks.values().removeIf(rank -> !rank.isAlive());
    ranks.put(command.number(0), new RankProcess(command, scratch.folder(), this::send));
  }

  /** Passes on rank 0's address and the ranks' mail, and notices a rank that has been stopped. */
  private void poll() {
    byte[] posted = new byte[0];
    while (true) {
      Daemons.pause(TICK);
      ranks.values().forEach(rank -> rank.checkFrozen(silenceTicks));
      ranks.values().forEach(RankProcess::collectMail);
      Path file = scratch.folder().resolve(RENDEZVOUS);
      try {
        byte[] now = ranks.containsKey(0) && Files.exists(file) ? Files.readAllBytes(file) : posted;
        if (!Arrays.equals(now, posted)) {
          posted = now;
          send(Frame.of(Frame.Type.RENDEZVOUS).with(now));
        }
      } catch (IOException e) {
        // The rendezvous has just ended.
      }
    }
  }

  /** It sends nothing, so a connection that no longer drains cannot hold it up. */
  private void awaitSilence() {
    while (silentTicks.incrementAndGet() <= silenceTicks) {
      Daemons.pause(TICK);
    }
    end();
  }

  private void answer(List<String> words) {
    send(Frame.of(Frame.Type.ANSWER, words));
  }

  private void send(Frame frame) {
    byte[] line = frame.toLine();
    try {
      synchronized (up) {
        up.write(line);
      }
    } catch (IOException e) {
      end();
    }
  }

  private synchronized void end() {
    uploader.stop();
    ranks.values().forEach(RankProcess::kill);
    ranks.values().forEach(RankProcess::awaitDeath);
    mirror.discardDraft();
    Scratch.delete(scratch.folder());
    Runtime.getRuntime().halt(0);
  }
}
