package dev.lockstep.cli;

import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Signals;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import dev.lockstep.serving.internal.http.AccessPolicy;
import dev.lockstep.serving.internal.http.PredictionServer;
import dev.lockstep.serving.internal.http.ServerLimits;
import dev.lockstep.serving.internal.http.ServerSettings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "serve",
    description = "Answers HTTP requests with a trained model, until it is stopped.",
    sortOptions = false)
final class ServeCommand extends Subcommand {
  private static final String TOKEN_VARIABLE = "LOCKSTEP_SERVE_TOKEN";

  /** Each thread has plans of its own, which take memory and time to make. */
  private static final int MOST_DEFAULT_THREADS = 8;

  @Parameters(paramLabel = "RUN_DIR")
  Path folder;

  @Option(
      names = "--port",
      paramLabel = "P",
      description = "By default 8080. 0 takes any that is free.")
  int port = 8080;

  @Option(
      names = "--host",
      paramLabel = "H",
      description = "By default 127.0.0.1. Beyond loopback it needs a token.")
  String host = "127.0.0.1";

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "Holds the bearer token. " + TOKEN_VARIABLE + " may hold it instead.")
  @Nullable Path tokenFile;

  @Option(names = "--no-token", description = "Answer anyone who can reach the port.")
  boolean noToken;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "As in /v2/models/NAME. By default the folder's.")
  @Nullable String name;

  @Option(
      names = "--trust",
      description = "Run the code that the folder holds, now or later: a TorchScript module.")
  boolean trust;

  @Option(
      names = "--threads",
      paramLabel = "N",
      description = "That run the model. By default one for each core, up to 8.")
  int threads = Math.min(MOST_DEFAULT_THREADS, Cores.usable());

  @Option(
      names = "--max-body",
      paramLabel = "MIB",
      description = "The size of a request. By default 16.")
  int bodyMebibytes = 16;

  @Option(names = "--max-rows", paramLabel = "N", description = "In a request. By default 100000.")
  int rows = 100_000;

  @Option(
      names = "--max-queue",
      paramLabel = "N",
      description = "Requests that wait for the model. By default 1024.")
  int queue = 1024;

  @Option(
      names = "--drain-delay",
      paramLabel = "TIME",
      description = "How long to go on answering after SIGTERM, while not ready. By default 1s.")
  String drainDelay = "1s";

  @Override
  public void run() {
    ServerSettings settings = settings();
    Duration delay = Durations.parse(drainDelay);
    CompletableFuture<String> stop = new CompletableFuture<>();
    try (Signals signals = Signals.trap(stop::complete);
        PredictionServer server = new PredictionServer(settings, this::show)) {
      String address =
          "http://" + (host.matches("[^\\[]*:.*") ? "[" + host + "]" : host) + ":" + server.port();
      show(
          Notice.info(
              "serving "
                  + settings.name()
                  + ", version "
                  + server.modelVersion()
                  + ", at "
                  + address));
      String signal = stop.join();
      server.beginDraining();
      show(Notice.info("got " + signal + "; finishing the requests that are under way"));
      Daemons.endsWithin(new CompletableFuture<>(), delay);
    }
  }

  private ServerSettings settings() {
    Require.that(port >= 0 && port <= 65_535, "--port must be from 0 to 65535, not " + port);
    Require.that(
        bodyMebibytes >= 1 && bodyMebibytes <= 1024,
        "--max-body must be from 1 to 1024, not " + bodyMebibytes);
    Require.that(
        threads >= 1 && threads <= 1024, "--threads must be from 1 to 1024, not " + threads);
    InetSocketAddress address = new InetSocketAddress(host, port);
    Require.that(
        !address.isUnresolved(),
        "--host " + Spelling.quote(host) + " is no address, and no known name");
    String unfit = "[^\\p{L}\\p{N}._-]";
    String own = Objects.toString(folder.toAbsolutePath().normalize().getFileName(), "model");
    String called = name == null ? own.replaceAll(unfit, "_") : name;
    Require.that(
        !called.isEmpty() && called.equals(called.replaceAll(unfit, "")),
        "--name may have only letters, digits, and . _ -");
    ServerLimits limits =
        ServerLimits.of(
            bodyMebibytes << 20,
            Require.positive("--max-rows", rows),
            Require.positive("--max-queue", queue));
    return new ServerSettings(folder, called, trust, address, access(address), threads, limits);
  }

  private AccessPolicy access(InetSocketAddress address) {
    Require.that(!noToken || tokenFile == null, "give either --token-file or --no-token");
    String inVariable = System.getenv(TOKEN_VARIABLE);
    if (noToken) {
      return AccessPolicy.ANYONE;
    } else if (tokenFile != null) {
      return AccessPolicy.bearerOf(Token.read(tokenFile));
    } else if (inVariable != null) {
      return AccessPolicy.bearerOf(Token.of(inVariable.strip(), TOKEN_VARIABLE));
    }
    Require.that(
        address.getAddress().isLoopbackAddress(),
        "other hosts can reach --host %s, so it needs a token: give --token-file FILE, or set %s. To answer anyone, add --no-token."
            .formatted(host, TOKEN_VARIABLE));
    return AccessPolicy.localPrograms(host);
  }
}
