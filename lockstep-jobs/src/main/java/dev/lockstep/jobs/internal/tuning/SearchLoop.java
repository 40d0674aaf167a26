package dev.lockstep.jobs.internal.tuning;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.Suspension;
import dev.lockstep.internal.Json;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a search. While their trials train, the ranks meet several times a second to
 * tell each other what has ended, and so keep their copies of the {@link Search} alike. Nobody
 * waits for another's trial, and a rank that is lost fails the meeting as it would a step.
 */
record SearchLoop(
    Group ranks, Search search, TrialRunner runner, Path archive, SearchMonitor monitor) {
  private static final Duration ROUND = Duration.ofMillis(50);

  private record Status(@Nullable Trial ended, @Nullable String stop, double seconds) {}

  /** All ranks call it. If the search is stopped before its end, all throw that. */
  void run() {
    Trial ended = null;
    while (true) {
      List<Status> all = exchange(new Status(ended, monitor.stop(), monitor.seconds()));
      for (int rank = 0; rank < all.size(); rank++) {
        take(rank, all.get(rank).ended());
      }
      Optional<String> stop = all.stream().map(Status::stop).filter(Objects::nonNull).findFirst();
      for (int rank = 0; rank < all.size(); rank++) {
        Optional<Trial.Proposal> next = search.start(rank, all.get(0).seconds());
        if (next.isPresent() && stop.isEmpty()) {
          begin(rank, next.get());
        }
      }
      if (!search.isRunning()) {
        monitor.save();
        return;
      } else if (stop.isPresent()) {
        String checkpoint = Objects.toString(monitor.save(), null);
        throw new Suspension("trial", search.ranked().size(), stop.get(), checkpoint).toException();
      }
      ended = runner.poll(ROUND);
    }
  }

  private void take(int rank, @Nullable Trial trial) {
    if (trial == null) {
      return;
    }
    search.end(rank, trial);
    if (search.isLeading(trial)) {
      TrialArchive.collect(ranks, rank, runner.folder(), archive);
    }
    monitor.onEnd(trial);
  }

  private void begin(int rank, Trial.Proposal proposal) {
    monitor.onStart(proposal);
    if (rank == ranks.rank()) {
      runner.start(proposal);
    }
  }

  private List<Status> exchange(Status own) {
    byte[] message = Json.MAPPER.valueToTree(own).toString().getBytes(UTF_8);
    return ranks.gather("the state of the trials", message).stream()
        .map(each -> Json.MAPPER.convertValue(Json.parse(new String(each, UTF_8)), Status.class))
        .toList();
  }
}
