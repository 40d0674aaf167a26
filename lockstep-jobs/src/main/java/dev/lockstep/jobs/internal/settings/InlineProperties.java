package dev.lockstep.jobs.internal.settings;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A job's {@code data.kafka.properties}. The job is saved with its model and checkpoints, so a
 * secret may be there only as a reference.
 */
public final class InlineProperties {
  public static final String JAAS = "sasl.jaas.config";

  /** As Kafka's config providers write one. */
  private static final String REFERENCE = "\\$\\{[^}]+:[^}]+\\}";

  private static final Pattern SECRET =
      Pattern.compile("(?i).*(password|passphrase|secret|token|credentials?|key|user\\.info)");
  private static final Pattern JAAS_OPTION =
      Pattern.compile("([\\w.-]+)\\s*=\\s*(?:\"([^\"]*)\"|'([^']*)'|([^\\s;]+))");

  /** Those that the promise of exactly once rests on, or that the job has a key for. */
  private static final Set<String> RESERVED =
      Set.of(
          "bootstrap.servers",
          "group.id",
          "group.instance.id",
          "group.protocol",
          "enable.auto.commit",
          "auto.offset.reset",
          "isolation.level",
          "allow.auto.create.topics",
          "enable.metrics.push",
          "interceptor.classes",
          "key.deserializer",
          "value.deserializer");

  private InlineProperties() {}

  public static boolean isReserved(String name) {
    return RESERVED.contains(name);
  }

  /** The secrets in a property's value. */
  public static List<String> secretsIn(String name, String value) {
    if (!name.equals(JAAS)) {
      return SECRET.matcher(name).matches() ? List.of(value) : List.of();
    }
    List<String> secrets = new ArrayList<>();
    for (Matcher option = JAAS_OPTION.matcher(value); option.find(); ) {
      String key = option.group(1);
      // A switch such as storeKey=true, or the name of a user, is none.
      Stream.of(option.group(2), option.group(3), option.group(4))
          .filter(text -> text != null && !text.matches("true|false"))
          .filter(text -> SECRET.matcher(key).matches())
          .forEach(secrets::add);
    }
    return secrets;
  }

  static Map<String, String> read(Setting section) {
    Map<String, String> properties = new LinkedHashMap<>();
    add(section, "", properties);
    return properties;
  }

  /** A name's dots make maps when it is given by --set. */
  private static void add(Setting section, String prefix, Map<String, String> into) {
    for (String key : section.keys()) {
      String name = prefix + key;
      Setting value = section.get(key);
      if (value.isMap()) {
        add(value, name + ".", into);
        continue;
      }
      // With no place, since that of a --set would show the secret.
      Require.that(
          secretsIn(name, value.text()).stream().allMatch(text -> text.matches(REFERENCE)),
          "data.kafka.properties has a secret in "
              + Spelling.quote(name)
              + ", which would be saved with the model. Write ${env:NAME} or ${file:PATH:KEY} in its place, or move it to a properties_file.");
      if (isReserved(name)) {
        throw value.error(
            "cannot be set: Lockstep keeps the offsets itself, reads committed records from the brokers in data.train, and sends no telemetry");
      }
      into.put(name, value.text());
    }
  }
}
