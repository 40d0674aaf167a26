package dev.lockstep.kafka.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Turns records into the samples that a job's model trains on. */
record RecordEncoder(FittedJob fitted, BatchLayout layout) {
  /** An entry for each record, in order, and one for any gap after them. */
  List<PartitionQueues.Entry> encode(TopicCursor.Fetch fetch) {
    ParsedRecords parsed =
        new ParsedRecords(fetch.partition(), fetch.records(), fitted.job().data());
    EncodedRows rows = encodeSound(parsed);
    hideSome(rows, fetch.partition(), parsed.offsets());
    Iterator<byte[]> samples = rows.samples().iterator();
    List<PartitionQueues.Entry> entries = new ArrayList<>();
    for (ConsumerRecord<byte[], byte[]> record : fetch.records()) {
      String problem = parsed.malformed().get(record.offset());
      entries.add(
          record.value() == null
              ? new PartitionQueues.Tombstone(record.offset())
              : problem != null
                  ? new PartitionQueues.Malformed(record.offset(), problem)
                  : new PartitionQueues.Sample(record.offset(), samples.next()));
    }
    if (entries.isEmpty() || entries.get(entries.size() - 1).offset() < fetch.next() - 1) {
      entries.add(new PartitionQueues.Gap(fetch.next() - 1, fetch.lost()));
    }
    return entries;
  }

  private EncodedRows encodeSound(ParsedRecords parsed) {
    while (!parsed.offsets().isEmpty()) {
      try {
        return EncodedRows.of(layout, List.of(parsed.chunk(layout.columns())));
      } catch (BadInputException e) {
        if (!parsed.reject(e)) {
          throw e;
        }
      }
    }
    return new EncodedRows(layout, 0);
  }

  /** As staging does, to train the id for unseen values. A record's place alone decides. */
  private void hideSome(EncodedRows rows, int partition, List<Long> offsets) {
    for (String name : fitted.encoders().hidden()) {
      int feature = fitted.encoders().features().names().indexOf(name);
      long seed = Seeds.next(Seeds.next(fitted.job().training().seed(), feature), partition);
      for (int row = 0; row < offsets.size(); row++) {
        if (Seeds.next(seed, offsets.get(row)) % Encoders.ONE_UNSEEN_IN == 0) {
          rows.hide(feature, row);
        }
      }
    }
  }
}
