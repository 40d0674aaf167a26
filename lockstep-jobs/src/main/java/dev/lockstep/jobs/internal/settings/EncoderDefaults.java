package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.networks.Workload;
import java.util.List;

/**
 * The defaults of a job with pictures or a pretrained encoder, in place of its architecture's for
 * training. The optimizer's rate is a pretrained encoder's, which is low, and a group gives the new
 * layers their own.
 *
 * @param given the job's own keys
 */
record EncoderDefaults(Workload work, PretrainedColumns columns, Setting given) {
  private static final int BATCH = 32;
  private static final double RATE_OF_NEW_LAYERS = 5e-3;
  private static final int LEAST_EPOCHS = 3;
  private static final int MOST_EPOCHS = 20;

  /** A small table takes more epochs, to come near so many steps. */
  private static final int ENOUGH_STEPS = 600;

  /** The same, for a ResNet that starts from nothing. */
  private static final int LEAST_EPOCHS_ANEW = 10;

  private static final int MOST_EPOCHS_ANEW = 50;
  private static final int ENOUGH_STEPS_ANEW = 1200;
  private static final double DECAY_ANEW = 0.05;

  /** Returns {@code defaults} themselves if no column is pretrained or a picture. */
  ObjectNode over(ObjectNode defaults) {
    List<EmbeddedColumn> pretrained =
        work.features().of(EmbeddedColumn.class).stream()
            .filter(column -> column.fineTuningRate().isPresent())
            .toList();
    if (pretrained.isEmpty()) {
      return work.features().of(ImageColumn.class).isEmpty() ? defaults : anew(defaults);
    }
    List<EmbeddedColumn> tuned =
        pretrained.stream().filter(column -> !columns.isFrozen(column.name())).toList();
    long steps = stepsPerEpoch();
    long usual = Math.max(LEAST_EPOCHS, Math.min(MOST_EPOCHS, ENOUGH_STEPS / steps));
    return training(defaults, optimizer(tuned), tuned.isEmpty() ? 2 * usual : usual);
  }

  private ObjectNode anew(ObjectNode defaults) {
    long usual =
        Math.max(
            LEAST_EPOCHS_ANEW, Math.min(MOST_EPOCHS_ANEW, ENOUGH_STEPS_ANEW / stepsPerEpoch()));
    ObjectNode optimizer =
        Json.object()
            .put("type", "adamw")
            .put("lr", RATE_OF_NEW_LAYERS)
            .put("weight_decay", DECAY_ANEW);
    ObjectNode job = training(defaults, optimizer, usual);
    if (work.automatic()) {
      // While the rate is high, the validation loss says little of where the run will end.
      job.withObjectProperty("train").putObject("early_stopping").put("patience", usual);
    }
    return job;
  }

  private ObjectNode training(ObjectNode defaults, ObjectNode optimizer, long usualEpochs) {
    long steps = stepsPerEpoch();
    long length = given.get("train").get("epochs").count(1, (int) usualEpochs);
    ObjectNode job = defaults.deepCopy().retain("model");
    job.set("optimizer", optimizer);
    ObjectNode train = job.putObject("train").put("batch_size", BATCH);
    if (work.automatic()) {
      train.put("epochs", length);
    }
    ArrayNode schedule = job.putArray("schedule");
    schedule.addObject().put("type", "warmup").put("length", Math.max(1, length * steps / 10));
    schedule.addObject().put("type", "cosine");
    return job;
  }

  private ObjectNode optimizer(List<EmbeddedColumn> tuned) {
    // These rates suit every optimizer that scales its steps, and a pretrained model is lost at
    // their usual ones.
    String type = given.get("optimizer").type().text("adamw");
    ObjectNode optimizer = Json.object().put("type", type.equals("sgd") ? "adamw" : type);
    if (tuned.isEmpty()) {
      return optimizer.put("lr", 2 * RATE_OF_NEW_LAYERS);
    }
    optimizer.put(
        "lr",
        tuned.stream()
            .mapToDouble(column -> column.fineTuningRate().orElseThrow())
            .min()
            .orElseThrow());
    ObjectNode rest =
        optimizer.putArray("groups").addObject().put("match", "*").put("lr", RATE_OF_NEW_LAYERS);
    ArrayNode except = rest.putArray("except");
    List<EmbeddedColumn> all = work.features().embedded();
    tuned.forEach(column -> except.add("*" + ColumnEncoder.PARENT + "." + all.indexOf(column)));
    return optimizer;
  }

  private long stepsPerEpoch() {
    Setting steps = given.get("train").get("steps_per_epoch");
    return steps.isPresent() ? steps.count(1) : work.stepsPerEpoch(BATCH);
  }
}
