package dev.lockstep.spark.internal.ranks;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Hosts;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.Launch;
import dev.lockstep.launch.Launcher;
import dev.lockstep.launch.RankFunction;
import dev.lockstep.launch.internal.ClassPath;
import dev.lockstep.launch.internal.Restarts;
import dev.lockstep.launch.internal.Shell;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Has ordinary Spark tasks fill folders on their hosts, and then starts ranks on those hosts
 * through a launcher, outside Spark.
 *
 * @param hosts {@code all}, {@code all:N}, or a list such as {@code a:2,b:2}
 * @param parent where the folders go; null for each host's temporary folder
 */
public record StagedLaunch(
    SparkContext spark,
    String hosts,
    Launcher launcher,
    @Nullable String parent,
    int maxRestarts,
    Duration startTimeout,
    Consumer<Notice> notes) {
  private static final Duration REMOVING = Duration.ofSeconds(30);

  /** Writes a partition into an empty folder. It is serialised. */
  public interface Filling<T> extends Serializable {
    void fill(Iterator<T> partition, Path folder);
  }

  /** A rank's work, with all folders of its host. It is serialised. */
  public interface Work extends Serializable {
    void run(EmbeddedRank rank, List<Path> folders, DriverEndpoint.Address driver);
  }

  public StagedLaunch {
    Require.that(!Hosts.parse(hosts).isEmpty(), "the list of hosts is empty");
  }

  /** See {@link Barrier#run}. */
  public <T> void run(
      IntFunction<JavaRDD<T>> partitions,
      Filling<T> filling,
      Work work,
      DriverEndpoint.Service service) {
    // Executors come when there are tasks for them.
    Slots slots = new Slots(spark, startTimeout, notes);
    for (Restarts restarts = new Restarts(maxRestarts, notes); ; ) {
      int tasks = Slots.isDynamic(spark) ? Math.max(2, slots.now()) : slots.take(0);
      try (Leases leases =
          new Leases(spark, Math.min(tasks, Math.max(1, slots.now())), parent, this::remove)) {
        Leases.Offer offer = leases.offer;
        // As arrays, which any serialiser can carry.
        JavaRDD<String[]> filled =
            partitions
                .apply(tasks)
                .mapPartitions(
                    rows -> List.of(offer.fill(into -> filling.fill(rows, into))).iterator())
                .map(lease -> new String[] {lease.host(), lease.folder()});
        List<Leases.Lease> staged =
            SparkJobs.await(filled.collectAsync()).stream()
                .map(pair -> new Leases.Lease(pair[0], pair[1]))
                .toList();
        do {
          Optional<Failure> failure = launch(staged, work, service);
          if (failure.isEmpty()) {
            return;
          }
          notes.accept(Notice.info(restarts.allow(failure.get())));
        } while (leases.areHeld());
      }
    }
  }

  private Optional<Failure> launch(
      List<Leases.Lease> staged, Work work, DriverEndpoint.Service service) {
    Set<String> used = new LinkedHashSet<>();
    Map<String, List<String>> folders = new HashMap<>();
    for (Leases.Lease lease : staged) {
      Hosts.Host host = hostOf(lease);
      used.add(host.name() + ":" + Math.max(1, host.slots()));
      folders.computeIfAbsent(host.bareName(), name -> new ArrayList<>()).add(lease.folder());
    }
    Launch launch =
        Launch.builder()
            .hosts(String.join(",", used))
            .launcher(launcher)
            .classPath(classPath())
            .jvmOptions("-XX:+UseSerialGC", "-Dorg.bytedeco.javacpp.noPointerGC=true")
            .build();
    try (DriverEndpoint endpoint =
            new DriverEndpoint(spark, service.besides(RankConnections.LINE, this::show));
        PlaceholderJob placeholder = new PlaceholderJob(spark)) {
      RankFunction<Boolean> function = function(work, folders, endpoint.address());
      placeholder.run(() -> launch.run(function));
      return Optional.empty();
    } catch (LockstepException e) {
      return Optional.of(Failure.behind(e).orElseThrow(() -> e));
    }
  }

  private void show(Link link, JsonNode request) throws IOException {
    while (true) {
      notes.accept(RankConnections.noticeIn(link.receive(Duration.ZERO)));
    }
  }

  private static RankFunction<Boolean> function(
      Work work, Map<String, List<String>> folders, DriverEndpoint.Address driver) {
    return rank -> {
      Group group = rank.communicator().group();
      List<String> own = requireNonNull(folders.get(group.members().get(group.rank()).host()));
      try (Link lines =
          group.rank() == 0 ? driver.call(Link.message(RankConnections.LINE)) : null) {
        Consumer<Notice> notes =
            lines == null
                ? notice -> rank.println(notice.line())
                : notice -> lines.send(RankConnections.messageOf(notice));
        EmbeddedRank embedded = new EmbeddedRank(group, notes);
        return embedded.run(
            () -> {
              work.run(embedded, own.stream().map(Path::of).toList(), driver);
              return true;
            });
      }
    };
  }

  /** Spark may know a host by its address, where the user gave a name. */
  private Hosts.Host hostOf(Leases.Lease lease) {
    Hosts.Host any = null;
    for (Hosts.Host host : Hosts.parse(hosts)) {
      String name = host.bareName();
      if (name.equals("all")) {
        any = any == null ? host : any;
      } else if (name.equals(lease.host())
          || !Collections.disjoint(Addresses.resolve(name), Addresses.resolve(lease.host()))) {
        return host;
      }
    }
    if (any == null) {
      String problem = " has staged rows, but the hosts are " + Spelling.quote(hosts);
      String advice = ". List every executor's host, or say \"all\".";
      throw new BadInputException("an executor on " + lease.host() + problem + advice);
    }
    return new Hosts.Host(any.name().replaceFirst("all$", lease.host()), any.slots());
  }

  /**
   * The driver's, with the classes typed into a shell, and without its folders of settings and
   * secrets.
   */
  private List<Path> classPath() {
    Set<Path> entries =
        new LinkedHashSet<>(ClassPath.ofLoader(StagedLaunch.class.getClassLoader()));
    entries.addAll(ClassPath.ofLoader(Thread.currentThread().getContextClassLoader()));
    String typed = spark.getConf().get("spark.repl.class.outputDir", null);
    Stream.ofNullable(typed).map(Path::of).forEach(entries::add);
    entries.removeIf(entry -> Files.isDirectory(entry) && !holdsClasses(entry));
    return List.copyOf(entries);
  }

  private static boolean holdsClasses(Path folder) {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.anyMatch(file -> file.toString().endsWith(".class"));
    } catch (IOException | UncheckedIOException e) {
      return false;
    }
  }

  private void remove(Leases.Lease lease) {
    try {
      if (Addresses.isThisHost(lease.host()) && Files.exists(Path.of(lease.folder()))) {
        Disk.deleteFolder(Path.of(lease.folder()));
      } else {
        Shell.output(
            launcher.command(hostOf(lease).name(), List.of("rm", "-rf", lease.folder())), REMOVING);
      }
    } catch (LockstepException e) {
      LoggerFactory.getLogger(StagedLaunch.class).debug("cannot remove {}", lease, e);
      notes.accept(
          Notice.warning("cannot remove the blocks in " + lease.folder() + " on " + lease.host()));
    }
  }
}
