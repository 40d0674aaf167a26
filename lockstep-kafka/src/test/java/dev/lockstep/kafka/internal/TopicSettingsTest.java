package dev.lockstep.kafka.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is refused before any broker is asked. */
class TopicSettingsTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "train.epochs=3 | train.epochs means nothing for a stream",
        "train.folds=3 | train.folds cannot hold rows out of a topic",
        "data.validation=0.1 | data.validation cannot hold rows out of a topic",
        "data.split.time=day | data.split cannot hold rows out of a topic",
        "tune.trials=3 | tune does not go with a topic",
        "data.train=kafka://host/topic | must have the form kafka://host:9092/topic",
        "data.train=kafka://host:9092/a/b | must have the form",
        "data.train=clicks.csv | data.kafka is for a data.train such as",
        "data.kafka.idle=5s | is for until: idle",
        "data.kafka.start=yesterday | must be earliest, latest, or a time",
        "data.kafka.max_malformed=5 | must be from 0 to 1",
        "data.kafka.timeout=0 | must be above 0",
        "data.kafka.untill=never | Did you mean",
        "data.kafka.properties.group.id=mine | Lockstep keeps the offsets itself"
      })
  void aSettingThatDoesNotGoWithATopicIsNamed(String change, String message) throws IOException {
    TopicJob job = new TopicJob(folder, "localhost:1", "clicks");
    assertThatThrownBy(() -> job.read(change))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "data.train=kafka://me:hunter2@host:9092/topic",
        "data.kafka.properties.ssl.key.password=hunter2",
        "data.kafka.properties.ssl.keystore.key=hunter2${env:REST}",
        "data.kafka.properties.sasl.oauthbearer.client.credentials.client.secret=hunter2",
        "data.kafka.properties={sasl.jaas.config: 'M required username=\"me\" password=\"hunter2\";'}",
        "data.kafka.properties={sasl.jaas.config: 'M required clientSecret = hunter2;'}"
      })
  void aSecretInTheJobIsRefusedAndNotShown(String change) throws IOException {
    TopicJob job = new TopicJob(folder, "localhost:1", "clicks");
    assertThatThrownBy(() -> job.read(change))
        .isInstanceOf(BadInputException.class)
        .hasMessageMatching(".*(has a secret|cannot hold a user).*")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void theClientGetsTheJobsPropertiesOverTheFilesAndOursOverBoth() throws IOException {
    TopicJob job = new TopicJob(folder, "localhost:1,[::1]:2", "clicks");
    Job read = job.read("data.kafka.properties.security.protocol=SASL_SSL");
    assertThat(new ClientProperties(read.topic().orElseThrow()).values())
        .containsEntry("bootstrap.servers", "localhost:1,[::1]:2")
        .containsEntry("security.protocol", "SASL_SSL")
        .containsEntry("sasl.jaas.config", LocalBroker.login(LocalBroker.PASSWORD))
        .containsEntry("isolation.level", "read_committed")
        .containsEntry("enable.metrics.push", false)
        .containsEntry("allow.auto.create.topics", false)
        .doesNotContainKey("group.id");
  }

  @Test
  void aRecommenderNeedsAFile() {
    JobText text = new JobText("job", "{task: next_item, data: {train: 'kafka://localhost:1/a'}}");
    assertThatThrownBy(() -> NextItemJob.read(text, folder))
        .hasMessageContaining("next_item does not go with a topic");
  }

  @Test
  void aPasswordFromAFileIsEscapedInTheLogin() throws IOException {
    Files.writeString(folder.resolve("password"), "a\"b\\c\n");
    Job read =
        new TopicJob(folder, "localhost:1", "clicks")
            .read(
                "data.kafka.properties={sasl.jaas.config: '"
                    + LocalBroker.login("${directory:" + folder + ":password}")
                    + "'}");
    assertThat(new ClientProperties(read.topic().orElseThrow()).values())
        .containsEntry("sasl.jaas.config", LocalBroker.login("a\\\"b\\\\c"));
  }
}
