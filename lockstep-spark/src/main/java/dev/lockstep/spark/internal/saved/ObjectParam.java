package dev.lockstep.spark.internal.saved;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.internal.Call;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.SparkSession;

/** A param whose value is saved by Java serialisation, such as a factory. */
public final class ObjectParam<T> extends Param<T> {
  private static final long serialVersionUID = 1;

  /** Reading these runs none but the JDK's own code for values and collections. */
  private static final String PLAIN_CLASSES =
      "java.lang.Object;java.lang.String;java.lang.Boolean;java.lang.Character;java.lang.Number;"
          + "java.lang.Byte;java.lang.Short;java.lang.Integer;java.lang.Long;java.lang.Float;"
          + "java.lang.Double;java.util.Map$Entry;java.util.HashMap;java.util.LinkedHashMap;"
          + "java.util.ArrayList;java.util.Arrays$ArrayList;java.util.CollSer;"
          + "java.util.ImmutableCollections$*";

  public ObjectParam(String parent, String name, String doc) {
    super(parent, name, doc);
  }

  /** Fails unless the value can be serialised, and names this param. */
  public byte[] serialise(T value) {
    Require.that(
        !(value instanceof org.apache.spark.sql.Dataset<?>),
        name()
            + " is a DataFrame, which cannot be saved with an estimator. Use validationIndicatorCol or validationFraction.");
    return Call.serialise(value, name());
  }

  @Override
  public String jsonEncode(T value) {
    return '"' + Base64.getEncoder().encodeToString(serialise(value)) + '"';
  }

  @Override
  public T jsonDecode(String json) {
    return decode(json, Trust.isGivenIn(SparkSession.active()));
  }

  /** Unless it is {@code trusted}, the value may hold only numbers, text, lists and maps. */
  @SuppressWarnings("unchecked") // It was saved by a param of this name.
  T decode(String json, boolean trusted) {
    if (!trusted) {
      return (T) plainValue(json);
    }
    try {
      return (T)
          requireNonNull(
              Call.deserialise(bytes(json), Thread.currentThread().getContextClassLoader()));
    } catch (RuntimeException e) {
      Throwable why = Objects.requireNonNullElse(e.getCause(), e);
      String problem = ", whose code is missing or has changed (" + why + ")";
      String advice = ". For a model, call LockstepModel.fromRunFolder and then setModelFactory.";
      throw new BadInputException("cannot load the saved " + name() + problem + advice, e);
    }
  }

  private Map<?, ?> plainValue(String json) {
    byte[] bytes = bytes(json);
    String problem = " is made of Java objects, and loading it runs their code.";
    String refusal = "the saved " + name() + problem + Trust.ADVICE;
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      // A hash table has more slots than entries.
      in.setObjectInputFilter(
          ObjectInputFilter.Config.createFilter(
              "maxdepth=12;maxarray=" + 4L * bytes.length + ";" + PLAIN_CLASSES + ";!*"));
      if (in.readObject() instanceof Map<?, ?> values) {
        return values;
      }
    } catch (IOException | ClassNotFoundException e) {
      throw new BadInputException(refusal, e);
    }
    throw new BadInputException(refusal);
  }

  private byte[] bytes(String json) {
    try {
      return Base64.getDecoder().decode(Json.parse(json).asText());
    } catch (IllegalArgumentException e) {
      throw new BadInputException("the saved " + name() + " is damaged: " + e.getMessage(), e);
    }
  }
}
