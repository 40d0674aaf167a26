package dev.lockstep.kafka.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.internal.Daemons;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * A real broker in this process, which asks for a password. Kafka's own test kit would listen on
 * every address of the host.
 */
final class LocalBroker implements AutoCloseable {
  static final String PASSWORD = "open-sesame";

  private static final String USER = "trainer";
  private static final String SETTINGS =
      """
      process.roles=broker,controller
      node.id=1
      listeners=CLIENTS://%1$s,CONTROLLER://%2$s
      listener.security.protocol.map=CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      inter.broker.listener.name=CLIENTS
      controller.listener.names=CONTROLLER
      controller.quorum.voters=1@%2$s
      log.dirs=%3$s
      sasl.enabled.mechanisms=PLAIN
      sasl.mechanism.inter.broker.protocol=PLAIN
      listener.name.clients.plain.sasl.jaas.config=%4$s
      transaction.state.log.replication.factor=1
      transaction.state.log.min.isr=1
      transaction.state.log.num.partitions=1
      controlled.shutdown.enable=false
      broker.heartbeat.interval.ms=200
      log.cleaner.dedupe.buffer.size=2097152
      """;

  private final String address;
  private final KafkaRaftServer server;
  private final Admin admin;
  private final KafkaProducer<String, String> producer;

  LocalBroker(Path folder) throws IOException {
    String controller;
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (ServerSocket one = new ServerSocket(0, 1, loopback);
        ServerSocket other = new ServerSocket(0, 1, loopback)) {
      address = "127.0.0.1:" + one.getLocalPort();
      controller = "127.0.0.1:" + other.getLocalPort();
    }
    String users = login(PASSWORD).replace(";", " user_" + USER + "=\"" + PASSWORD + "\";");
    Path file = folder.resolve("server.properties");
    Files.writeString(file, SETTINGS.formatted(address, controller, folder.resolve("logs"), users));
    String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file};
    StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream(), false, UTF_8));
    server = new KafkaRaftServer(new KafkaConfig(Utils.loadProps(file.toString())), Time.SYSTEM);
    server.startup();
    admin = Admin.create(properties());
    producer = producer(Map.of());
  }

  /**
   * For checks/test_kafka.py, which gives it a folder. It prints its address, user and password,
   * and then answers "ok" to each line: {@code create TOPIC PARTITIONS}, or {@code send TOPIC
   * PARTITION FILE}.
   */
  public static void main(String[] arguments) throws Exception {
    try (LocalBroker broker = new LocalBroker(Path.of(arguments[0]));
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      System.out.println(String.join(" ", "ready", broker.address(), USER, PASSWORD));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        String[] words = line.split(" ", 4);
        if (words[0].equals("create")) {
          broker.create(words[1], Integer.parseInt(words[2]));
        } else {
          broker.send(words[1], Integer.parseInt(words[2]), Files.readAllLines(Path.of(words[3])));
        }
        System.out.println("ok");
      }
    }
    System.exit(0);
  }

  static String login(String password) {
    return "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"%s\" password=\"%s\";"
        .formatted(USER, password);
  }

  String address() {
    return address;
  }

  void create(String topic, int partitions) throws Exception {
    admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1))).all().get();
    awaitPartitions(topic, partitions);
  }

  void grow(String topic, int partitions) throws Exception {
    admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
    awaitPartitions(topic, partitions);
  }

  void delete(String topic) throws Exception {
    admin.deleteTopics(List.of(topic)).all().get();
    while (topics().contains(topic)) {
      Daemons.pause(Duration.ofMillis(10));
    }
  }

  /** As retention does. */
  void removeBefore(String topic, int partition, long offset) throws Exception {
    admin
        .deleteRecords(
            Map.of(new TopicPartition(topic, partition), RecordsToDelete.beforeOffset(offset)))
        .all()
        .get();
  }

  Set<String> topics() throws Exception {
    return admin.listTopics().names().get();
  }

  /** A null is a tombstone. */
  void send(String topic, int partition, List<String> values) throws Exception {
    send(producer, topic, partition, values);
  }

  /** One that compresses, in transactions. */
  KafkaProducer<String, String> transactional() {
    KafkaProducer<String, String> made =
        producer(Map.of("transactional.id", "tests", "compression.type", "zstd"));
    made.initTransactions();
    return made;
  }

  static void send(
      KafkaProducer<String, String> by, String topic, int partition, List<String> values)
      throws Exception {
    List<Future<RecordMetadata>> sent =
        values.stream()
            .map(value -> by.send(new ProducerRecord<>(topic, partition, "key", value)))
            .toList();
    by.flush();
    for (Future<RecordMetadata> each : sent) {
      each.get();
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
    admin.close(Duration.ZERO);
    server.shutdown();
    server.awaitShutdown();
  }

  private void awaitPartitions(String topic, int count) throws Exception {
    while (!topics().contains(topic)
        || admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size()
            < count) {
      Daemons.pause(Duration.ofMillis(10));
    }
  }

  private KafkaProducer<String, String> producer(Map<String, Object> more) {
    Map<String, Object> all = properties();
    all.putAll(more);
    return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
  }

  private Map<String, Object> properties() {
    return new HashMap<>(
        Map.of(
            "bootstrap.servers", address(),
            "security.protocol", "SASL_PLAINTEXT",
            "sasl.mechanism", "PLAIN",
            "sasl.jaas.config", login(PASSWORD),
            "retry.backoff.ms", "10",
            "enable.metrics.push", "false"));
  }
}
