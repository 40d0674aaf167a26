package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.util.function.Supplier;

/** All that a job's model is rebuilt from: its architecture, and its fitted columns and label. */
public record Blueprint(
    JsonNode architecture, Features features, Label label, Supplier<Module> factory) {
  /** Reads a {@code model.json} whose architecture is not a user's own class. */
  public static Blueprint fromJson(JsonNode description, Path file) {
    Setting root = Setting.root(description, path -> file + " is damaged");
    Setting model = root.get("architecture").require();
    if (model.type().text().equals("custom")) {
      throw new BadInputException(
          file
              + " describes a module that Java code built ("
              + model.get("class").text("")
              + "); load it with Model.load(folder, YourModule::new)");
    }
    Features features = root.get("columns").checked(() -> Features.fromJson(root.get("columns")));
    Label label = root.get("label").checked(() -> Label.fromJson(root.get("label")));
    return new Blueprint(
        description.path("architecture"),
        features,
        label,
        Architecture.read(model).factory(features, label));
  }

  public ObjectNode toJson() {
    ObjectNode json = Json.object();
    json.set("architecture", architecture);
    json.set("columns", features.toJson());
    json.set("label", label.toJson());
    return json;
  }
}
