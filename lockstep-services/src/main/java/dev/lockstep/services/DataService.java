package dev.lockstep.services;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.GroupView;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.data.Pipeline;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Token;
import dev.lockstep.services.internal.data.Client;
import dev.lockstep.services.internal.data.DataWorker;
import dev.lockstep.services.internal.data.Registry;
import dev.lockstep.services.internal.data.ServiceFile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A trainer's connection to processes that prepare its batches.
 *
 * <pre>{@code
 * try (DataService service = DataService.at(Path.of("service.json")).communicator(world).connect()) {
 *   trainer.fit(service.dataset(ImageFolder.class, Map.of("folder", "/data/train", "size", 64)));
 * }
 * }</pre>
 */
public final class DataService implements AutoCloseable {
  /** How the readers of a dataset divide it. */
  public enum Reading {
    /** Each gets its slice of every batch, as without a service. */
    SLICES,
    /** They share one stream, first come first served. */
    SHARED,
    /** They share one stream, in strict turns. */
    ROUND_ROBIN,
    /** Each rank gets all rows. */
    INDEPENDENT
  }

  /** Where dispatchers run. */
  public enum Side {
    COMPUTE,
    TRAINING
  }

  private final Client client;

  private DataService(Client client) {
    this.client = client;
  }

  /** {@code file} is the one that the service writes. */
  public static Builder at(Path file) {
    return new Builder(file);
  }

  /**
   * Runs a service on all ranks, such as those of a Spark job, until it is stopped. Each is a
   * worker, and rank 0 also writes the file. The JVM needs {@code
   * --add-opens=java.base/java.nio=ALL-UNNAMED}.
   */
  public static void serve(Communicator ranks, Path file, int dispatchers, Side side) {
    Group group = GroupView.groupOf(ranks);
    Variables variables = group.session().variables();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Token key = group.newToken("the data service");
    boolean here = ranks.localSize() == ranks.size();
    ServiceFile.Side where = ServiceFile.Side.valueOf(side.name());
    try (Registry registry =
        ranks.rank() == 0
            ? new Registry(file, ranks.size(), here, dispatchers, where, key, variables)
            : null) {
      String own = registry == null ? "" : registry.file().withKey(Token.NONE).text();
      byte[] text = group.fromFirst("the data service", own.getBytes(UTF_8));
      ServiceFile service = ServiceFile.parse(new String(text, UTF_8), file).withKey(key);
      new DataWorker(() -> Optional.of(service), file, variables, loader).run();
    }
  }

  /** Has the service of this file exit, with all its workers. False if there is none. */
  public static boolean stop(Path file) {
    return Registry.stop(file);
  }

  /**
   * The rows that a worker's own {@code factory} builds from these settings, read by the batch
   * plan.
   */
  public Dataset dataset(Class<? extends Pipeline.Factory> factory, Map<String, ?> settings) {
    return dataset(factory.getName(), settings, Reading.SLICES);
  }

  /**
   * Only the workers need the class. All ranks must ask for the same datasets in the same order.
   */
  public Dataset dataset(String factory, Map<String, ?> settings, Reading reading) {
    return switch (reading) {
      case SLICES -> client.rows(factory, settings);
      case INDEPENDENT -> Datasets.partition(client.rows(factory, settings));
      case SHARED -> client.sharedRows(factory, settings, false);
      case ROUND_ROBIN -> client.sharedRows(factory, settings, true);
    };
  }

  /** The service goes on. */
  @Override
  public void close() {
    client.close();
  }

  /** Collects a connection's settings. */
  public static final class Builder {
    private final Path file;
    private @Nullable Group ranks;
    private @Nullable Duration startTimeout;

    private Builder(Path file) {
      this.file = file;
    }

    /** The ranks that read together. Those of a job of several must give it. */
    public Builder communicator(Communicator communicator) {
      ranks = GroupView.groupOf(communicator);
      return this;
    }

    /** How long to wait for the file, and for the service that it names. By default 60 s. */
    public Builder startTimeout(Duration timeout) {
      startTimeout = timeout;
      return this;
    }

    /** All ranks call it. */
    public DataService connect() {
      if (ranks != null) {
        return connect(ranks, ranks.session().variables());
      }
      Variables variables = Variables.ofProcess();
      Require.that(
          ClusterEnvironments.detect(variables, Path.of("")).size() == 1,
          "this is one of several ranks, so the data service needs their communicator");
      try (Group alone = Group.alone()) {
        return connect(alone, variables);
      }
    }

    private DataService connect(Group group, Variables variables) {
      return new DataService(
          new Client(
              file, group, Objects.requireNonNullElse(startTimeout, variables.startTimeout())));
    }
  }
}
