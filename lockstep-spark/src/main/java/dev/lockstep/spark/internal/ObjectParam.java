package dev.lockstep.spark.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.internal.Call;
import java.util.Base64;
import java.util.Objects;
import org.apache.spark.ml.param.Param;

/** A param whose value is saved by Java serialisation, such as a factory. */
public final class ObjectParam<T> extends Param<T> {
  private static final long serialVersionUID = 1;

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
  @SuppressWarnings("unchecked") // It was saved by a param of this name.
  public T jsonDecode(String json) {
    try {
      return (T)
          requireNonNull(
              Call.deserialise(
                  Base64.getDecoder().decode(Json.parse(json).asText()),
                  Thread.currentThread().getContextClassLoader()));
    } catch (RuntimeException e) {
      throw new BadInputException(
          "cannot load the saved "
              + name()
              + ", whose code is missing or has changed ("
              + Objects.requireNonNullElse(e.getCause(), e)
              + "). For a model, call LockstepModel.fromRunFolder and then setModelFactory.",
          e);
    }
  }
}
