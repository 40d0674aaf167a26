package dev.lockstep.cli;

import dev.lockstep.internal.Versions;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Picks the subcommand, and turns its outcome into a message and an exit status. */
@Command(
    name = "lockstep",
    description = "Trains neural networks on every core and host.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class)
final class Main {
  private static final List<Class<?>> SUBCOMMANDS =
      List.of(
          InitCommand.class,
          TrainCommand.class,
          TuneCommand.class,
          EvaluateCommand.class,
          PredictCommand.class,
          ExplainCommand.class,
          RecommendCommand.class,
          EmbedCommand.class,
          ExportCommand.class,
          ServeCommand.class,
          RunCommand.class,
          ClusterCommand.class,
          DataServiceCommand.class,
          StudyCommand.class,
          RelayCommand.class,
          DoctorCommand.class,
          CompletionCommand.class);
  private static final int BAD_INPUT = 2;
  private static final String LOG_LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";
  private static final String KAFKA_LOG_LEVEL = "org.slf4j.simpleLogger.log.org.apache.kafka";
  private static final String TRAINER_LOG_LEVEL =
      "org.slf4j.simpleLogger.log.dev.lockstep.train.Trainer";

  @Option(
      names = "--verbose",
      scope = ScopeType.INHERIT,
      description = "Add debug logs and stack traces.")
  boolean verbose;

  /** False where the command runs inside another program, as in tests. */
  boolean ownsProcess;

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      Map<String, String> versions = Versions.all();
      return new String[] {
        "lockstep " + versions.get("lockstep") + ", libtorch " + versions.get("libtorch")
      };
    }
  }

  public static void main(String[] arguments) {
    String command = arguments.length > 0 ? arguments[0] : "";
    boolean alone = List.of("predict", "explain", "embed", "recommend").contains(command);
    if (alone || command.equals("evaluate")) {
      // A module that is not thread-safe gets all cores for its products.
      Libtorch.expectThreads(Runtime.getRuntime().availableProcessors());
    }
    // The other commands first find out whether this process computes, or only starts others.
    if (alone || command.equals("serve")) {
      Libtorch.preload(Dnnl::preload);
    }
    Main main = new Main();
    main.ownsProcess = true;
    PrintWriter out = new PrintWriter(System.out, true, Charset.defaultCharset());
    PrintWriter err = new PrintWriter(System.err, true, Charset.defaultCharset());
    System.exit(main.execute(out, err, arguments));
  }

  static int run(PrintWriter out, PrintWriter err, String... arguments) {
    return new Main().execute(out, err, arguments);
  }

  private int execute(PrintWriter rawOut, PrintWriter rawErr, String... arguments) {
    PrintWriter err = EscapingWriter.of(rawErr);
    CommandLine line = new CommandLine(this);
    subcommandsFor(arguments).forEach(line::addSubcommand);
    // All that follows the main class is the program's.
    Optional.ofNullable(line.getSubcommands().get("run"))
        .ifPresent(run -> run.setStopAtPositional(true));
    return line.setOut(EscapingWriter.of(rawOut))
        .setColorScheme(Help.defaultColorScheme(Help.Ansi.OFF))
        .setErr(err)
        .setExpandAtFiles(false)
        .setExecutionStrategy(this::dispatch)
        .setParameterExceptionHandler((e, given) -> misused(e, err))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExecutionExceptionHandler((e, command, parsed) -> Outcome.of(e, err, verbose))
        .execute(arguments);
  }

  /** Reading a subcommand's options takes time, so those that cannot matter are left out. */
  private static List<Class<?>> subcommandsFor(String[] arguments) {
    for (Class<?> each : SUBCOMMANDS) {
      if (arguments.length > 0
          && each != CompletionCommand.class
          && each.getAnnotation(Command.class).name().equals(arguments[0])) {
        return List.of(each);
      }
    }
    return SUBCOMMANDS;
  }

  private int dispatch(ParseResult parsed) {
    System.getProperties().putIfAbsent(LOG_LEVEL, verbose ? "debug" : "warn");
    boolean ours =
        parsed.hasSubcommand()
            && !(parsed.subcommand().commandSpec().userObject() instanceof RunCommand);
    // Kafka's clients warn of every retry, and at lower levels show their properties.
    System.getProperties().putIfAbsent(KAFKA_LOG_LEVEL, verbose || !ours ? "warn" : "off");
    // Only a user's program has no display of ours that shows the trainer's warnings.
    if (!verbose && ours) {
      System.getProperties().putIfAbsent(TRAINER_LOG_LEVEL, "error");
    }
    return new CommandLine.RunLast().execute(parsed);
  }

  private static int misused(ParameterException e, PrintWriter err) {
    CommandLine command = e.getCommandLine();
    err.println("lockstep: " + e.getMessage());
    if (!UnmatchedArgumentException.printSuggestions(e, err)) {
      command.usage(err);
    }
    return BAD_INPUT;
  }
}
