package dev.lockstep.services.internal.study;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.launch.internal.Shell;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Starts the user's solver, here or as a scheduler's job. */
record Solver(
    SolverSection section, Design design, Path workingFolder, Path runFolder, Contact contact) {
  private static final Duration ENDING = Duration.ofSeconds(3);
  private static final Duration OAR_PERIOD = Duration.ofSeconds(1);

  private static final Duration COMMANDS = Duration.ofHours(1);

  /** One run. Its outcome is what went wrong, or empty. */
  record Running(CompletableFuture<Optional<String>> outcome, Runnable kill) {}

  /** How solvers reach the study. */
  record Contact(RendezvousPoint.At address, Token token, Path tokenFile) {}

  Solver {
    workingFolder = workingFolder.toAbsolutePath();
    runFolder = runFolder.toAbsolutePath();
  }

  Path logOf(long id) {
    String name = (id < 0 ? "validation" : "simulation-") + id + ".log";
    return runFolder.resolve(RunFolder.LOGS).resolve("solvers").resolve(name);
  }

  /** Runs one of the study's other commands, which is under {@code key} in its file. */
  String output(String key, List<String> command) {
    try {
      Map<String, String> values = Map.of("run", runFolder.toString());
      return Shell.output(SolverSection.filled(command, values), workingFolder, COMMANDS);
    } catch (BadInputException e) {
      throw new BadInputException(key + " failed: " + e.getMessage(), e);
    }
  }

  /** The calling thread must outlive the run. */
  Running start(long id) {
    double[] parameters = design.parameters(id);
    Map<String, String> named = new LinkedHashMap<>();
    for (int axis = 0; axis < parameters.length; axis++) {
      named.put(design.ranges().get(axis).name(), Double.toString(parameters[axis]));
    }
    List<String> command =
        section.commandFor(
            named, Map.of("run", runFolder.toString(), "simulation", Long.toString(id)));
    Map<String, String> variables = new HashMap<>(Map.of(Sender.SIMULATION, Long.toString(id)));
    variables.put(Sender.ADDRESS, contact.address().toString());
    variables.put(Token.VARIABLE, contact.tokenFile().toAbsolutePath().toString());
    Disk.createFolder(logOf(id).resolveSibling(""));
    try {
      return section.scheduler() == SolverSection.Scheduler.OAR
          ? submit(id, parameters, command, variables)
          : launch(id, parameters, command, variables);
    } catch (IOException | BadInputException e) {
      return new Running(
          CompletableFuture.completedFuture(Optional.of("could not start: " + e.getMessage())),
          () -> {});
    }
  }

  /**
   * {@code srun} waits for its job, passes arguments as they are, and brings back the output, so it
   * stands in for the solver.
   */
  private Running launch(
      long id, double[] parameters, List<String> command, Map<String, String> variables)
      throws IOException {
    List<String> words = new ArrayList<>();
    // So that a solver ends even if this process is killed.
    Optional<String> setpriv = Shell.find("setpriv").map(Path::toString);
    setpriv.ifPresent(program -> words.addAll(List.of(program, "--pdeathsig", "TERM", "--")));
    if (section.scheduler() == SolverSection.Scheduler.SLURM) {
      words.addAll(
          List.of("srun", "--ntasks=1", "--nodes=1", "--input=none", "--job-name=lockstep-" + id));
      words.addAll(section.options());
    }
    words.addAll(command);
    ProcessBuilder.Redirect log = ProcessBuilder.Redirect.appendTo(logOf(id).toFile());
    ProcessBuilder builder =
        new ProcessBuilder(words)
            .directory(workingFolder.toFile())
            .redirectError(log)
            .redirectOutput(section.pipe() ? ProcessBuilder.Redirect.PIPE : log);
    // A solver is no rank of ours, and under Slurm it is a job of its own.
    Set<String> inherited = builder.environment().keySet();
    inherited.removeIf(
        name -> name.matches("LOCKSTEP_(RANK|WORLD_SIZE|LOCAL_.*|REPORT.*)|OMPI_.*|PMIX?_.*"));
    if (inherited.contains("SLURM_JOB_ID")) {
      inherited.removeIf(name -> name.matches("SLURM_(?!CONF).*"));
    }
    builder.environment().putAll(variables);
    Process process = builder.start();
    process.getOutputStream().close();
    Supplier<Optional<String>> outcome =
        () -> section.pipe() ? relay(process, id, parameters) : awaitExit(process);
    return new Running(Daemons.supply("solver", outcome), () -> end(process));
  }

  private Optional<String> relay(Process process, long id, double[] parameters) {
    try (InputStream pipe = new BufferedInputStream(process.getInputStream())) {
      // It has begun only once it writes: under Slurm it may wait in the queue first.
      pipe.mark(1);
      if (pipe.read() < 0) {
        return awaitExit(process).or(() -> Optional.of("sent no step"));
      }
      pipe.reset();
      try (Sender sender = new Sender(contact.address(), contact.token(), id, parameters)) {
        sender.relay(pipe);
        Optional<String> problem = awaitExit(process);
        if (problem.isEmpty()) {
          sender.finish();
        }
        return problem;
      }
    } catch (IOException | LockstepException e) {
      return Optional.of("failed: " + e.getMessage());
    }
  }

  /**
   * OAR takes only a script, so its words are quoted. It leaves its status in a file, and a job
   * that vanishes falls silent.
   */
  private Running submit(
      long id, double[] parameters, List<String> command, Map<String, String> variables)
      throws IOException {
    Path script = logOf(id).resolveSibling("job" + id + "-" + UUID.randomUUID() + ".sh");
    Path status = Path.of(script + ".status");
    List<String> words = new ArrayList<>(List.of("env"));
    variables.forEach((name, value) -> words.add(name + "=" + value));
    if (section.pipe()) {
      Path lockstep = Path.of(System.getProperty("lockstep.command", "lockstep"));
      words.addAll(List.of(lockstep.toAbsolutePath().toString(), "relay"));
      Arrays.stream(parameters).forEach(value -> words.add("--parameter=" + value));
      words.add("--");
    }
    words.addAll(command);
    String run = "cd " + quoted(workingFolder) + " && " + Shell.join(words);
    String record = " >>" + quoted(logOf(id)) + " 2>&1\necho $? >" + quoted(status);
    Files.writeString(script, "#!/bin/sh\n" + run + record + "\n");
    Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
    List<String> submit = new ArrayList<>(List.of("oarsub", "-O", "/dev/null", "-E", "/dev/null"));
    submit.addAll(section.options());
    submit.add(quoted(script));
    String answer = Shell.output(submit, Duration.ofMinutes(2));
    Matcher job = Pattern.compile("OAR_JOB_ID=(\\d+)").matcher(answer);
    Require.that(job.find(), "oarsub gave no job: " + Spelling.printable(answer));
    CompletableFuture<Optional<String>> outcome = new CompletableFuture<>();
    Daemons.start("oar", () -> awaitStatus(status, outcome));
    return new Running(outcome, () -> cancel(job.group(1), outcome));
  }

  private static void awaitStatus(Path file, CompletableFuture<Optional<String>> outcome) {
    while (!Daemons.endsWithin(outcome, OAR_PERIOD)) {
      try {
        String text = Files.readString(file);
        if (text.endsWith("\n")) {
          outcome.complete(problemOf(Integer.parseInt(text.strip())));
        }
      } catch (IOException notYet) {
        // The job is still queued, or running.
      }
    }
  }

  private static void cancel(String job, CompletableFuture<Optional<String>> outcome) {
    if (outcome.complete(Optional.of("was ended"))) {
      Daemons.start("oardel", () -> Shell.output(List.of("oardel", job), Duration.ofMinutes(2)));
    }
  }

  private static String quoted(Path path) {
    return Shell.join(List.of(path.toString()));
  }

  private static Optional<String> awaitExit(Process process) {
    return problemOf(process.onExit().join().exitValue());
  }

  private static Optional<String> problemOf(int status) {
    return status == 0 ? Optional.empty() : Optional.of("exited with status " + status);
  }

  /** Asks first, which is how {@code srun} comes to cancel its job. */
  private static void end(Process process) {
    List<ProcessHandle> below = process.descendants().toList();
    process.toHandle().destroy();
    Daemons.endsWithin(process.onExit(), ENDING);
    process.destroyForcibly();
    below.forEach(ProcessHandle::destroyForcibly);
  }
}
