package dev.lockstep.cluster.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An environment, read with errors that name the variable. An empty value counts as unset. */
public record Variables(Map<String, String> all) {
  public static final String RANK = "LOCKSTEP_RANK";
  public static final String WORLD_SIZE = "LOCKSTEP_WORLD_SIZE";
  public static final String LOCAL_RANK = "LOCKSTEP_LOCAL_RANK";
  public static final String LOCAL_SIZE = "LOCKSTEP_LOCAL_SIZE";
  public static final String COORDINATOR = "LOCKSTEP_COORDINATOR";
  public static final String MEETING_FILE = "LOCKSTEP_MEETING_FILE";
  public static final String JOB_ID = "LOCKSTEP_JOB_ID";
  public static final String HOST = "LOCKSTEP_HOST";
  public static final String ADVERTISE = "LOCKSTEP_ADVERTISE";

  /** Set for a rank inside another program's process: how many cores it may use. */
  public static final String EMBEDDED_CORES = "LOCKSTEP_EMBEDDED_CORES";

  /** The GPUs that are this rank's alone, by their numbers on the host, with commas between. */
  public static final String GPUS = "LOCKSTEP_GPUS";

  public static final String RESTARTS = "LOCKSTEP_RESTARTS";

  /** Set for the ranks of a job that may go on with other ranks: how many it needs. */
  public static final String MIN_PROCS = "LOCKSTEP_MIN_PROCS";

  /** Set by our launcher for a process that is to join ranks which are training already. */
  public static final String NEWCOMER = "LOCKSTEP_NEWCOMER";

  public static final String START_TIMEOUT = "LOCKSTEP_START_TIMEOUT";
  public static final String HEARTBEAT_TIMEOUT = "LOCKSTEP_HEARTBEAT_TIMEOUT";
  public static final String SHARED_MEMORY = "LOCKSTEP_SHARED_MEMORY";

  /** Those that a command's flags can set for the code that it runs. */
  private static final List<String> FLAGGED =
      List.of(COORDINATOR, ADVERTISE, START_TIMEOUT, MIN_PROCS);

  public Variables {
    all = Map.copyOf(all);
  }

  /** This process's. MPICH sets no job id, so the address that its proxies report to serves. */
  public static Variables ofProcess() {
    Map<String, String> all = new HashMap<>(System.getenv());
    for (String name : FLAGGED) {
      all.compute(name, System::getProperty);
    }
    Variables own = new Variables(all);
    if (own.has("PMI_RANK") && !own.has(JOB_ID)) {
      for (Optional<ProcessHandle> above = ProcessHandle.current().parent();
          above.isPresent();
          above = above.get().parent()) {
        String command = above.get().info().commandLine().orElse("");
        Matcher port = Pattern.compile("--control-port (\\S+)").matcher(command);
        if (port.find()) {
          return own.with(JOB_ID, port.group(1));
        }
      }
    }
    return own;
  }

  /**
   * Has {@link #ofProcess} give these ranks' rendezvous settings. Java cannot change its
   * environment.
   */
  public static void override(Variables variables) {
    FLAGGED.stream()
        .filter(variables::has)
        .forEach(name -> System.setProperty(name, variables.text(name)));
  }

  public Variables with(String name, String value) {
    Map<String, String> more = new HashMap<>(all);
    more.put(name, value);
    return new Variables(more);
  }

  public boolean has(String name) {
    return !text(name).isEmpty();
  }

  /** Empty if it is not set. */
  public String text(String name) {
    return all.getOrDefault(name, "").strip();
  }

  /** Parses a variable that must be set. */
  public <T> T read(String name, Function<String, T> parse) {
    Require.that(
        has(name), "the variable " + name + " is not set, though those that go with it are");
    try {
      return parse.apply(text(name));
    } catch (BadInputException e) {
      throw new BadInputException("the variable " + name + ": " + e.getMessage(), e);
    }
  }

  public int count(String name, int least) {
    return read(name, text -> wholeNumber(text, least));
  }

  public int count(String name, int least, int otherwise) {
    return has(name) ? count(name, least) : otherwise;
  }

  /** How long hosts may take to answer, and ranks to meet. */
  public Duration startTimeout() {
    return duration(START_TIMEOUT, Duration.ofSeconds(60));
  }

  /** How long a rank or host may stay silent. */
  public Duration heartbeatTimeout() {
    return duration(HEARTBEAT_TIMEOUT, Duration.ofSeconds(8));
  }

  /** Whether the ranks of one host may send each other tensors through shared memory. */
  public boolean sharesMemory() {
    return count(SHARED_MEMORY, 0, 1) > 0;
  }

  /** The one that the user or our launcher has given, if any. */
  public Optional<Token> token() {
    return has(Token.VARIABLE)
        ? Optional.of(read(Token.VARIABLE, file -> Token.read(Path.of(file))))
        : Optional.empty();
  }

  /**
   * How often the job has been restarted, by our launcher or by torchrun. A rank on a new node may
   * learn of that only when it meets the others.
   */
  public int restarts() {
    return has(RESTARTS) ? count(RESTARTS, 0) : TorchrunAgent.restarts(this);
  }

  /**
   * How long to wait for a folder's lock. After a restart, a rank 0 that was cut off holds it until
   * it notices.
   */
  public Duration lockPatience() {
    return restarts() > 0 ? heartbeatTimeout().plusSeconds(22) : Duration.ZERO;
  }

  private static int wholeNumber(String text, int least) {
    Require.that(
        text.matches("\\d{1,9}") && Integer.parseInt(text) >= least,
        Spelling.quote(text) + " is not a whole number of at least " + least);
    return Integer.parseInt(text);
  }

  private Duration duration(String name, Duration otherwise) {
    Duration value = has(name) ? read(name, Durations::parse) : otherwise;
    Require.that(value.toSeconds() >= 1, name + " must be at least 1 s");
    return value;
  }
}
