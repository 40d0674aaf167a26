package dev.lockstep.launch.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Heartbeat;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.launch.internal.agent.Agent;
import dev.lockstep.launch.internal.agent.Frame;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** The launcher's connection to the agent on one host. */
final class AgentConnection implements AutoCloseable {

  /** MPICH gives up on a process that has more than a pipe's worth of input waiting. */
  private static final int MPI_WINDOW = 48 << 10;

  private static final int WINDOW = 8 << 20;
  private static final int CHUNK = 16 << 10;

  final Hosts.Host host;

  /** Whether the ranks here use the launcher's own files, and no mirror. */
  final boolean local;

  final ReturnedFiles returned = new ReturnedFiles();
  private final Process process;
  private final Semaphore window;
  private final Tail output = new Tail();
  private final BlockingQueue<Frame> answers = new LinkedBlockingQueue<>();
  private final CompletableFuture<String> scratch = new CompletableFuture<>();
  private final CompletableFuture<String> lost = new CompletableFuture<>();
  private final Membership membership = new Membership(failure -> lose(failure.message()));

  /** Time spent on our own terminal or disk is not the host's silence. */
  private volatile boolean handling;

  private volatile Consumer<Frame> listener = frame -> {};

  private AgentConnection(Hosts.Host host, boolean local, Process process, int window) {
    this.host = host;
    this.local = local;
    this.process = process;
    this.window = new Semaphore(window);
  }

  /** Starts the connection. {@link #greet} must follow. */
  static AgentConnection open(Hosts.Host host, RemoteShell shell, Variables variables) {
    boolean local =
        shell instanceof Ssh && !host.name().contains("@") && Addresses.isThisHost(host.bareName());
    List<String> agent = AgentJar.command(variables.heartbeatTimeout(), !local);
    RemoteShell timed = shell instanceof Ssh ssh ? ssh.withDeadlines(variables) : shell;
    List<String> command = new ArrayList<>(local ? agent : timed.command(host.name(), agent));
    // In a session of its own, Ctrl-C does not cut the connection before the ranks have saved.
    Shell.find("setsid").ifPresent(setsid -> command.add(0, setsid.toString()));
    int window = shell instanceof Mpi ? MPI_WINDOW : WINDOW;
    try {
      return new AgentConnection(host, local, new ProcessBuilder(command).start(), window);
    } catch (IOException e) {
      throw Shell.cannotRun(command.get(0), e);
    }
  }

  String scratch() {
    return scratch.join();
  }

  /** What goes in front of the launcher's absolute paths. */
  String mirror() {
    return local ? "" : scratch() + "/" + Agent.MIRROR;
  }

  boolean isLost() {
    return lost.isDone();
  }

  /** {@code next} hears of the ranks, and of the loss of this host, on the connection's thread. */
  void listen(Consumer<Frame> next) {
    listener = next;
    if (isLost()) {
      next.accept(Frame.of(Frame.Type.LOST, lost.join()));
    }
  }

  /** Does nothing once the host is lost, which also ends any wait for room. */
  synchronized void send(Frame frame) {
    byte[] bytes = frame.encode();
    try {
      for (int at = 0; at < bytes.length && !isLost(); at += CHUNK) {
        int length = Math.min(CHUNK, bytes.length - at);
        window.acquireUninterruptibly(length);
        process.getOutputStream().write(bytes, at, length);
        process.getOutputStream().flush();
      }
    } catch (IOException e) {
      // The reader reports the end of the connection, with the reason.
      Daemons.endsWithin(lost, Duration.ofSeconds(2));
      lose("its connection broke");
    }
  }

  /** Sends a frame that is answered, and throws if the host is lost first. */
  List<String> ask(Frame question) {
    send(question);
    try {
      for (Frame answer = answers.take(); ; answer = answers.take()) {
        if (isLost()) {
          answers.add(answer);
          throw new LockstepException(host.name() + " was lost: " + lost.join());
        } else if (answer.type() == Frame.Type.ANSWER) {
          return answer.words();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted", e);
    }
  }

  /** The end of its input makes the agent kill the ranks, clear up and exit. */
  @Override
  public void close() {
    listener = frame -> {};
    Daemons.start("agent-close", this::closeInput);
    boolean interrupted = Thread.interrupted();
    Daemons.endsWithin(process.onExit(), Duration.ofSeconds(scratch.isDone() ? 5 : 1));
    lose("the launcher has ended");
    Daemons.endsWithin(process.onExit(), Duration.ofSeconds(1));
    returned.rollBack();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns once the agent has answered. */
  void greet(Variables variables) {
    CompletableFuture<Boolean> errors =
        Daemons.supply("agent-errors", () -> output.absorb(process.getErrorStream()));
    Membership.Peer agent =
        Membership.Peer.unconnected(
            0, "the host", variables.heartbeatTimeout(), Membership.Policy.FAIL_ALL);
    Daemons.start("agent", () -> read(agent, errors));
    Daemons.start("bootstrap", this::sendJar);
    if (!Daemons.endsWithin(CompletableFuture.anyOf(scratch, lost), variables.startTimeout())) {
      String time = Durations.spell(variables.startTimeout());
      lose("it did not answer within " + time + output.quoted());
    }
    if (isLost()) {
      throw new LockstepException("cannot start processes on " + host.name() + ": " + lost.join());
    }
    if (!local) {
      membership.admit(agent);
      // Sending may block, so it has a thread apart.
      Heartbeat.start("heartbeat", lost, () -> send(Frame.of(Frame.Type.BEAT)));
      Heartbeat.start("membership", lost, this::checkSilence);
    }
  }

  private void sendJar() {
    try {
      process.getOutputStream().write(AgentJar.BYTES);
      process.getOutputStream().flush();
    } catch (IOException e) {
      // The reader reports why.
    }
  }

  private void closeInput() {
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      process.destroy();
    }
  }

  private void checkSilence() {
    if (!handling) {
      membership.check();
    }
  }

  private void read(Membership.Peer agent, Future<?> errors) {
    try (BufferedReader lines = process.inputReader(StandardCharsets.ISO_8859_1)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        handling = true;
        Optional<Frame> frame = Frame.ofLine(line);
        if (frame.isPresent()) {
          hear(frame.get());
        } else {
          output.add(line + "\n");
        }
        membership.heard(agent);
        handling = false;
      }
    } catch (LockstepException e) {
      lose(String.valueOf(e.getMessage()));
    } catch (IOException | RuntimeException e) {
      // A line that was cut short means no more than the end of the connection.
    }
    Daemons.endsWithin(errors, Duration.ofSeconds(1));
    lose("the connection to the host ended" + output.quoted());
  }

  private void hear(Frame frame) {
    switch (frame.type()) {
      case HELLO -> {
        output.clear();
        scratch.complete(frame.word(0));
      }
      case ACK -> window.release(frame.number(0));
      case ANSWER -> answers.add(frame);
      case PIECE, FILE, COMMIT, ROLLBACK -> returned.take(frame);
      case LOST -> lose(frame.word(0));
      default -> listener.accept(frame);
    }
  }

  private void lose(String reason) {
    if (lost.complete(reason)) {
      window.release(Integer.MAX_VALUE / 2);
      Frame news = Frame.of(Frame.Type.LOST, reason);
      answers.add(news);
      listener.accept(news);
      // A local agent must live to clear up; it does so when its input ends.
      if (!local || !scratch.isDone()) {
        process.descendants().forEach(ProcessHandle::destroy);
        process.toHandle().destroyForcibly();
      }
    }
  }
}
