package dev.lockstep.kafka.internal;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.TopicSection;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.training.FittedJob;
import dev.lockstep.jobs.internal.training.Topics;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.train.internal.SampleFeed;
import java.util.Optional;
import java.util.function.Consumer;

/** The entry that {@code jobs} finds. */
public final class KafkaTopics implements Topics {
  @Override
  public Optional<Profile> survey(
      TopicSection topic, DataSection wanted, boolean optional, Consumer<Notice> notes) {
    try (TopicClient client = new TopicClient(topic)) {
      return new TopicSample(client, wanted, notes).survey(optional);
    }
  }

  @Override
  public SampleFeed open(
      TopicSection topic,
      FittedJob fitted,
      BatchLayout layout,
      Group ranks,
      Consumer<Notice> notes) {
    int batchSize = fitted.job().resolved().at("/train/batch_size").asInt();
    return new TopicFeed(topic, new RecordEncoder(fitted, layout), batchSize, ranks, notes);
  }
}
