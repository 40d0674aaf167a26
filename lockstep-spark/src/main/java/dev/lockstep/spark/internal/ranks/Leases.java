package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Folders that ordinary tasks fill on their hosts, and that last until this is closed. A thread in
 * each executor holds a connection to the driver, and removes its folder when that ends.
 */
final class Leases implements AutoCloseable {
  /** How long tasks wait for each other, so that Spark has to spread them over its executors. */
  private static final Duration GATHERING = Duration.ofSeconds(10);

  private static final Duration REMOVING = Duration.ofSeconds(20);

  /** Has a folder of one host. */
  record Lease(String host, String folder) implements Serializable {}

  /** What a task needs to take a lease. {@code parent} is null for the host's temporary folder. */
  record Offer(DriverEndpoint.Address driver, @Nullable String parent, String prefix)
      implements Serializable {
    /** Runs {@code fill} on a new folder, which is not removed until it has returned. */
    Lease fill(Consumer<Path> fill) throws IOException {
      // An executor's own temporary folder goes with the executor.
      String usual = Objects.requireNonNullElse(System.getenv("TMPDIR"), "/tmp");
      Path place = Path.of(Objects.requireNonNullElse(parent, usual));
      Disk.createFolder(place);
      Path folder = place.toAbsolutePath().resolve(prefix + TaskContext.get().taskAttemptId());
      Lease lease =
          new Lease(SparkEnv.get().blockManager().blockManagerId().host(), folder.toString());
      Link link =
          driver.call(
              Link.message("lease").put("host", lease.host()).put("folder", lease.folder()));

      try {
        link.receive(GATHERING.plus(REMOVING));
        Files.createDirectory(
            folder,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        fill.accept(folder);
        return lease;
      } finally {
        Daemons.start("lease", () -> hold(link, folder));
      }
    }

    private static void hold(Link link, Path folder) {
      try (link) {
        try {
          link.receive(Duration.ZERO);
        } catch (IOException e) {
          // A driver that has gone has no more use for it either.
        }
        Disk.deleteFolder(folder);
        link.send(Link.message("removed"));
      }
    }
  }

  private record Holder(Link link, Lease lease, CompletableFuture<Boolean> removed) {}

  private final DriverEndpoint endpoint;
  final Offer offer;
  private final CountDownLatch gathering;
  private final List<Holder> holders = new CopyOnWriteArrayList<>();
  private final Consumer<Lease> remove;

  /** {@code remove} gets the leases whose executors are no longer there to end them. */
  Leases(SparkContext spark, int tasks, @Nullable String parent, Consumer<Lease> remove) {
    this.remove = remove;
    gathering = new CountDownLatch(tasks);
    endpoint = new DriverEndpoint(spark, this::serve);
    offer = new Offer(endpoint.address(), parent, "lockstep-blocks-" + UUID.randomUUID() + "-");
  }

  /** Whether every folder is sure to be there still. */
  boolean areHeld() {
    return holders.stream().noneMatch(holder -> holder.removed().isDone());
  }

  @Override
  public void close() {
    boolean interrupted = Thread.interrupted();
    try (endpoint) {
      List<Holder> all = List.copyOf(holders);
      all.forEach(holder -> holder.link().send(Link.message("end")));
      Stream<CompletableFuture<Boolean>> removals = all.stream().map(Holder::removed);
      Daemons.endsWithin(
          CompletableFuture.allOf(removals.toArray(CompletableFuture[]::new)), REMOVING);
      all.stream()
          .filter(holder -> !holder.removed().getNow(false))
          .map(Holder::lease)
          .forEach(remove);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void serve(Link link, JsonNode request) throws IOException {
    Lease lease = new Lease(request.path("host").asText(), request.path("folder").asText());
    if (!lease.folder().matches("(?s)/.*" + Pattern.quote(offer.prefix()) + "\\d+")) {
      return;
    }
    Holder holder = new Holder(link, lease, new CompletableFuture<>());
    try {
      gathering.countDown();
      boolean unused = gathering.await(GATHERING.toMillis(), TimeUnit.MILLISECONDS);
      link.send(Link.message("go"));
      holders.add(holder);
      link.receive(Duration.ZERO);
      holder.removed().complete(true);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      holder.removed().complete(false);
    }
  }
}
