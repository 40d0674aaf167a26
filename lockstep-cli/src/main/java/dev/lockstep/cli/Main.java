package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Versions;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Picks the subcommand, and turns its outcome into a message and an exit status. */
@Command(
    name = "lockstep",
    description = "Trains neural networks on every core.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    subcommands = {
      InitCommand.class,
      TrainCommand.class,
      EvaluateCommand.class,
      PredictCommand.class
    })
final class Main {
  private static final int FAILED = 1;
  private static final int BAD_INPUT = 2;
  private static final String LOG_LEVEL = "org.slf4j.simpleLogger.defaultLogLevel";

  @Option(
      names = "--verbose",
      scope = ScopeType.INHERIT,
      description = "Add debug logs and stack traces.")
  boolean verbose;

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
    System.exit(
        run(
            new PrintWriter(System.out, true, Charset.defaultCharset()),
            new PrintWriter(System.err, true, Charset.defaultCharset()),
            arguments));
  }

  static int run(PrintWriter out, PrintWriter err, String... arguments) {
    Main main = new Main();
    return new CommandLine(main)
        .setOut(out)
        .setErr(err)
        .setExpandAtFiles(false)
        .setExecutionStrategy(
            parsed -> {
              System.getProperties().putIfAbsent(LOG_LEVEL, main.verbose ? "debug" : "warn");
              return new CommandLine.RunLast().execute(parsed);
            })
        .setParameterExceptionHandler((e, given) -> misused(e, err))
        .setExecutionExceptionHandler((e, command, parsed) -> failed(e, err, main.verbose))
        .execute(arguments);
  }

  private static int misused(ParameterException e, PrintWriter err) {
    CommandLine command = e.getCommandLine();
    err.println("lockstep: " + e.getMessage());
    if (!UnmatchedArgumentException.printSuggestions(e, err)) {
      command.usage(err);
    }
    return BAD_INPUT;
  }

  private static int failed(Exception e, PrintWriter err, boolean verbose) {
    boolean worded = e instanceof LockstepException;
    err.println("lockstep: " + (worded ? e.getMessage() : "internal error: " + e));
    if (verbose || !worded) {
      e.printStackTrace(err);
    }
    return e instanceof BadInputException ? BAD_INPUT : FAILED;
  }
}
