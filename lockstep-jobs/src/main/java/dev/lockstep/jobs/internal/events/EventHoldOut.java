package dev.lockstep.jobs.internal.events;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import java.util.Arrays;
import java.util.stream.DoubleStream;

/**
 * Which of a user's events validate: the last one, or the first of the latest period. Both need a
 * history before them.
 */
final class EventHoldOut {
  /** The period's start is found among at most about so many events. */
  private static final int MOST_TIMES = 1 << 20;

  final long users;
  private final long seed;

  /** Of the users who could validate, those who do. */
  private final double share;

  /** NaN if the last events are held out. */
  private final double periodStart;

  EventHoldOut(NextItemJob job, EventLog log) {
    seed = job.training().seed();
    periodStart =
        job.data().heldOut() > 0 && job.validationUsers() > 0
            ? periodStart(log, job.data().heldOut())
            : Double.NaN;
    long[] counts = new long[2];
    log.forEachUser(
        user -> {
          counts[0]++;
          counts[1] += canValidate(user) ? 1 : 0;
        });
    users = counts[0];
    share = (double) job.validationUsers() / Math.max(1, counts[1]);
  }

  /** Whether the event after the user's {@link #trained} ones is ranked. */
  boolean validates(EventLog.LoggedUser user) {
    return canValidate(user)
        && (Seeds.mix(Seeds.next(seed, user.name().hashCode())) >>> 11) < share * (1L << 53);
  }

  /** How many of the user's first events are trained on. */
  int trained(EventLog.LoggedUser user) {
    return Double.isNaN(periodStart)
        ? user.items().length - (validates(user) ? 1 : 0)
        : before(user);
  }

  /** A user with two events keeps them, since they are all that the user can teach. */
  private boolean canValidate(EventLog.LoggedUser user) {
    return Double.isNaN(periodStart)
        ? user.items().length > 2
        : before(user) > 0 && before(user) < user.items().length;
  }

  private int before(EventLog.LoggedUser user) {
    return (int) Arrays.stream(user.times()).filter(time -> time < periodStart).count();
  }

  private static double periodStart(EventLog log, double fraction) {
    long stride = 1 + log.count() / MOST_TIMES;
    DoubleStream.Builder sample = DoubleStream.builder();
    long[] seen = {0};
    log.forEachUser(
        user ->
            Arrays.stream(user.times())
                .filter(time -> Math.floorMod(Seeds.mix(seen[0]++), stride) == 0)
                .forEach(sample));
    double[] times = sample.build().sorted().toArray();
    return times[Math.min(times.length - 1, (int) (times.length * (1 - fraction)))];
  }
}
