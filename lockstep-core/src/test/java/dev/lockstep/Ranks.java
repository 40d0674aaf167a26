package dev.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.comm.Communicator;
import dev.lockstep.internal.Daemons;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Runs a job's ranks as threads of this JVM, over real sockets on loopback. */
public final class Ranks {
  private Ranks() {}

  public static <T> List<T> run(int size, Function<Communicator, T> body) {
    return run(size, rank -> Map.of(), body);
  }

  public static <T> List<T> run(
      int size, IntFunction<Map<String, String>> more, Function<Communicator, T> body) {
    return outcomes(size, more, body).stream().map(Daemons::result).toList();
  }

  /** What each rank threw; fails unless all did. */
  public static List<Throwable> failures(int size, Consumer<Communicator> body) {
    List<Throwable> thrown = new ArrayList<>();
    for (CompletableFuture<Boolean> rank :
        outcomes(
            size,
            rank -> Map.of(),
            world -> {
              body.accept(world);
              return true;
            })) {
      thrown.add(catchThrowable(() -> Daemons.result(rank)));
    }
    assertThat(thrown).doesNotContainNull();
    return thrown;
  }

  public static Map<String, String> variables(int rank, int size, String name, String meeting) {
    return new HashMap<>(
        Map.of(
            "LOCKSTEP_RANK",
            "" + rank,
            "LOCKSTEP_WORLD_SIZE",
            "" + size,
            "LOCKSTEP_LOCAL_SIZE",
            "" + size,
            "LOCKSTEP_HOST",
            "here",
            name,
            meeting));
  }

  /** Waits until every rank has returned or thrown. */
  public static <T> List<CompletableFuture<T>> outcomes(
      int size, IntFunction<Map<String, String>> more, Function<Communicator, T> body) {
    String file =
        Path.of(System.getProperty("java.io.tmpdir"), "lockstep-test-" + UUID.randomUUID())
            .toString();
    List<CompletableFuture<T>> ranks =
        IntStream.range(0, size)
            .mapToObj(
                rank ->
                    Daemons.supply(
                        "test-rank-" + rank,
                        () -> {
                          Map<String, String> variables =
                              variables(rank, size, "LOCKSTEP_MEETING_FILE", file);
                          variables.putAll(more.apply(rank));
                          try (Communicator world = Communicator.join(variables)) {
                            return body.apply(world);
                          }
                        }))
            .toList();
    assertThat(
            Daemons.endsWithin(
                CompletableFuture.allOf(ranks.toArray(CompletableFuture<?>[]::new)),
                Duration.ofSeconds(90)))
        .as("all ranks ended")
        .isTrue();
    return ranks;
  }
}
