package dev.lockstep.kafka.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.InlineProperties;
import dev.lockstep.jobs.internal.settings.TopicSection;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigTransformer;
import org.apache.kafka.common.config.provider.ConfigProvider;
import org.apache.kafka.common.config.provider.DirectoryConfigProvider;
import org.apache.kafka.common.config.provider.EnvVarConfigProvider;
import org.apache.kafka.common.config.provider.FileConfigProvider;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;

/** What Kafka's clients are made from. It is the only holder of the secrets. */
final class ClientProperties {
  private static final Pattern OURS = Pattern.compile("\\$\\{(env|file|directory):[^}]*\\}");
  private static final Pattern QUOTED = Pattern.compile("([\"'])(?:\\\\.|(?!\\1)[^\\\\])*+\\1");
  private static final String HIDDEN = "[hidden]";

  private final Map<String, Object> values = new HashMap<>();
  private final List<String> secrets = new ArrayList<>();

  ClientProperties(TopicSection topic) {
    Map<String, String> given = new HashMap<>();
    given.put(ConsumerConfig.CLIENT_ID_CONFIG, "lockstep");
    // A broker that holds a fetch of idle partitions takes none of the busy ones meanwhile.
    given.put(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "100");
    Optional.ofNullable(topic.propertiesFile())
        .map(ClientProperties::read)
        .ifPresent(given::putAll);
    given.putAll(topic.properties());
    // A file is often one that other consumers use too.
    given.keySet().removeIf(InlineProperties::isReserved);
    given.forEach(this::add);
    secrets.removeIf(String::isEmpty);
    secrets.sort(Comparator.comparingInt(String::length).reversed());
    requireSoundLogin();
    values.put(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, topic.brokers());
    values.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    values.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    values.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    values.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    values.put(ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG, false);
  }

  Map<String, Object> values() {
    return values;
  }

  /** What a client's failure says, down to its first cause, with no secret in it. */
  String explain(Throwable failure) {
    Set<String> messages = new LinkedHashSet<>();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      messages.add(Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
    }
    String text = String.join(": ", messages);
    for (String secret : secrets) {
      text = text.replace(secret, HIDDEN);
    }
    return text;
  }

  private void add(String name, String written) {
    String value =
        OURS.matcher(written)
            .replaceAll(reference -> Matcher.quoteReplacement(inserted(name, written, reference)));
    secrets.addAll(InlineProperties.secretsIn(name, value));
    values.put(name, value);
  }

  /** A login's options are in quotes, where the value must be escaped. */
  private String inserted(String name, String written, MatchResult reference) {
    String value = resolve(name, reference.group());
    String open = QUOTED.matcher(written.substring(0, reference.start())).replaceAll("");
    if (!name.equals(InlineProperties.JAAS) || !StringUtils.containsAny(open, '"', '\'')) {
      return value;
    }
    String escaped = value.replaceAll("[\\\\\"']", "\\\\$0");
    secrets.add(escaped);
    return escaped;
  }

  private String resolve(String name, String reference) {
    Map<String, ConfigProvider> providers =
        Map.of(
            "env", new EnvVarConfigProvider(),
            "file", new FileConfigProvider(),
            "directory", new DirectoryConfigProvider());
    providers.values().forEach(provider -> provider.configure(Map.of()));
    String problem = "the client property " + name + " refers to " + reference + ", which ";
    String value;
    try {
      value =
          new ConfigTransformer(providers)
              .transform(Map.of(name, reference))
              .data()
              .getOrDefault(name, reference);
    } catch (KafkaException | IllegalArgumentException e) {
      throw new BadInputException(problem + "cannot be read on this host");
    }
    Require.that(!value.equals(reference), problem + "has no value on this host");
    // A file that holds a secret often ends with a line break.
    String secret = StringUtils.chomp(value);
    secrets.add(secret);
    return secret;
  }

  /** The parser's own complaint would quote a part of the text. */
  private void requireSoundLogin() {
    if (values.get(InlineProperties.JAAS) instanceof String login && !login.contains("${")) {
      try {
        JaasContext.loadClientContext(Map.of(InlineProperties.JAAS, new Password(login)));
      } catch (IllegalArgumentException | KafkaException e) {
        throw new BadInputException(
            "the client property sasl.jaas.config must name an allowed login module, as in: org.apache.kafka.common.security.plain.PlainLoginModule required username=\"NAME\" password=\"${env:NAME}\";");
      }
    }
  }

  private static Map<String, String> read(Path file) {
    Properties properties = new Properties();
    try (InputStream in = Files.newInputStream(file)) {
      properties.load(in);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(file + " is not a file of properties", e);
    }
    return properties.stringPropertyNames().stream()
        .collect(Collectors.toMap(name -> name, properties::getProperty));
  }
}
