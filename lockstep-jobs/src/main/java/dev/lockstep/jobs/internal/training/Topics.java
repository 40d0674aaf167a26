package dev.lockstep.jobs.internal.training;

import dev.lockstep.BadInputException;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.settings.TopicSection;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.train.internal.SampleFeed;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/** Reading Kafka's topics, which {@code lockstep-kafka} provides. */
public interface Topics {
  static Topics load() {
    return ServiceLoader.load(Topics.class, Topics.class.getClassLoader())
        .findFirst()
        .orElseThrow(
            () -> new BadInputException("reading a topic needs lockstep-kafka on the class path"));
  }

  /**
   * Surveys a sample of the first records, which are read again to be trained on. Where the topic
   * has few, it waits for more; or, if the sample is {@code optional}, gives nothing.
   */
  Optional<Profile> survey(
      TopicSection topic, DataSection wanted, boolean optional, Consumer<Notice> notes);

  /** This rank's partitions, as samples of {@code layout}. It contacts nobody until it starts. */
  SampleFeed open(
      TopicSection topic,
      FittedJob fitted,
      BatchLayout layout,
      Group ranks,
      Consumer<Notice> notes);
}
