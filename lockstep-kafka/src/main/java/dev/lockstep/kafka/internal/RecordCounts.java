package dev.lockstep.kafka.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Decimals;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.TopicSection;
import java.util.Collection;
import java.util.Locale;

/**
 * What has become of the records of some partitions, since the run first began.
 *
 * @param left about how many are known to be still to come
 * @param problem that of a recent malformed one; empty if this process has met none
 */
record RecordCounts(
    long trained, long malformed, long tombstones, long lost, long left, String problem) {
  static final RecordCounts NONE = new RecordCounts(0, 0, 0, 0, 0, "");

  /** Until a topic ends, a share is of no fewer records, so that the first few do not decide. */
  private static final long FEWEST_JUDGED = 1000;

  static RecordCounts of(Collection<PartitionProgress> partitions, long left, String problem) {
    return partitions.stream()
        .map(
            each ->
                new RecordCounts(
                    each.trained(), each.malformed(), each.tombstones(), each.lost(), 0, ""))
        .reduce(new RecordCounts(0, 0, 0, 0, left, problem), RecordCounts::plus);
  }

  static RecordCounts read(Packet.Reader in) {
    return new RecordCounts(in.whole(), in.whole(), in.whole(), in.whole(), in.whole(), in.text());
  }

  Packet write(Packet out) {
    return out.put(trained).put(malformed).put(tombstones).put(lost).put(left).put(problem);
  }

  RecordCounts plus(RecordCounts other) {
    return new RecordCounts(
        trained + other.trained,
        malformed + other.malformed,
        tombstones + other.tombstones,
        lost + other.lost,
        left + other.left,
        problem.isEmpty() ? other.problem : problem);
  }

  /** Throws if too many are malformed. With {@code all}, no others will come. */
  void requireFewMalformed(TopicSection topic, boolean all) {
    long read = trained + malformed;
    if (malformed > topic.maxMalformed() * (all ? read : Math.max(FEWEST_JUDGED, read + left))) {
      throw new BadInputException(
          String.format(
              Locale.ROOT,
              "%,d of the %s read from %s %s malformed, and data.kafka.max_malformed allows a share of %s. Raise it to go on.%s",
              malformed,
              Spelling.count(read, "record"),
              topic,
              malformed == 1 ? "is" : "are",
              Decimals.exact(topic.maxMalformed()),
              problem.isEmpty() ? "" : " One is at " + problem));
    }
  }

  String summary() {
    return "trained on "
        + Spelling.count(trained, "record")
        + (malformed > 0 ? ", skipped " + Spelling.count(malformed, "malformed record") : "")
        + (tombstones > 0 ? ", skipped " + Spelling.count(tombstones, "tombstone") : "")
        + (lost > 0 ? ", lost " + Spelling.count(lost, "offset") + " to retention" : "")
        + (left > 0 ? ", and is " + Spelling.count(left, "offset") + " behind" : "");
  }
}
