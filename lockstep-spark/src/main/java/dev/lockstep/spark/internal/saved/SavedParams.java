package dev.lockstep.spark.internal.saved;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import java.util.function.Function;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import scala.Option;

/** An estimator's or a model's params, as the line of JSON in Spark's {@code metadata} folder. */
@SuppressWarnings("deprecation") // Spark 3.5 takes no session here.
public record SavedParams(String json) {
  static final String FOLDER = "metadata";

  public static SavedParams of(Params owner, SparkContext spark) {
    return new SavedParams(
        DefaultParamsWriter.getMetadataToSave(owner, spark, Option.empty(), Option.empty()));
  }

  /** Reads the {@code metadata} in {@code path}. */
  public static SavedParams read(String path, SparkContext spark) {
    return new SavedParams(DefaultParamsReader.loadMetadata(path, spark, "").metadataJson());
  }

  /**
   * Makes their owner from its uid. Spark's own reader would make whichever class the file names.
   */
  public <P extends Params> P restore(Function<String, P> create, boolean trusted) {
    ObjectNode all = (ObjectNode) Json.parse(json);
    P owner = create.apply(all.path("uid").asText());
    DefaultParamsReader.parseMetadata(json, owner.getClass().getName());
    for (Param<?> param : owner.params()) {
      if (param instanceof ObjectParam<?> object) {
        all.withObjectProperty("defaultParamMap").remove(param.name());
        JsonNode value = all.withObjectProperty("paramMap").remove(param.name());
        if (value != null) {
          set(owner, object, value.toString(), trusted);
        }
      }
    }
    DefaultParamsReader.parseMetadata(all.toString(), "").getAndSetParams(owner, Option.empty());
    return owner;
  }

  private static <T> void set(Params owner, ObjectParam<T> param, String json, boolean trusted) {
    owner.set(param, param.decode(json, trusted));
  }
}
