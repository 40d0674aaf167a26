package dev.lockstep.services.internal.data;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.BadInputException;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Pipeline;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;

/**
 * How to build a dataset.
 *
 * @param job tells one connection's from another's, since files may change between jobs
 * @param settings as JSON
 * @param classes the names in the order of their numbers; empty for the dataset's own
 */
record DatasetSpec(String job, String factory, String settings, List<String> classes) {
  static DatasetSpec read(Packet.Reader in) {
    return new DatasetSpec(in.text(), in.text(), in.text(), in.texts());
  }

  /** What a read calls it by, since the settings may be far larger than a batch. */
  String id() {
    return UUID.nameUUIDFromBytes(packet().bytes()).toString();
  }

  Packet packet() {
    return new Packet().put(job).put(factory).put(settings).put(classes);
  }

  /** No code of a class runs unless it is a factory. */
  Dataset build(ClassLoader loader) {
    try {
      Class<?> type = Class.forName(factory, false, loader);
      Require.that(
          Pipeline.Factory.class.isAssignableFrom(type), factory + " is no Pipeline.Factory");
      Map<String, Object> values = Json.MAPPER.readerForMapOf(Object.class).readValue(settings);
      Dataset rows =
          type.asSubclass(Pipeline.Factory.class).getConstructor().newInstance().build(values);
      return classes.isEmpty() ? rows : rows.withClasses(classes);
    } catch (ClassNotFoundException e) {
      String advice = ". Give the data service a --class-path that has it.";
      throw new BadInputException("it has no class " + Spelling.quote(factory) + advice, e);
    } catch (ReflectiveOperationException | LinkageError e) {
      String needs = ", which needs a public constructor with no arguments: ";
      Throwable why = Objects.requireNonNullElse(e.getCause(), e);
      throw new BadInputException("it cannot make a " + factory + needs + why, e);
    } catch (JsonProcessingException e) {
      throw new BadInputException("the settings are not a JSON object", e);
    }
  }
}
