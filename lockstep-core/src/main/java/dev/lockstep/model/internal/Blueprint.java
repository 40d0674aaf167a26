package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Setting;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.util.function.Supplier;

/** All that a job's model is rebuilt from: its architecture, and its fitted columns and label. */
public record Blueprint(
    Architecture architecture, Features features, Label label, Supplier<Module> factory) {
  public static Blueprint of(Architecture architecture, Features features, Label label) {
    return new Blueprint(architecture, features, label, architecture.factory(features, label));
  }

  /** A {@code model.json}, to read with errors that call it damaged. */
  public static Setting root(JsonNode description, Path folder) {
    return Setting.root(
        description, path -> folder.resolve(ModelFiles.DESCRIPTION) + " is damaged");
  }

  /** Reads a {@code model.json} whose architecture is not a user's own class. */
  public static Blueprint fromJson(Setting root, Path folder) {
    Setting model = root.get("architecture").require();
    if (model.type().text().equals("custom")) {
      throw new BadInputException(
          folder
              + " holds a module that Java code built ("
              + model.get("class").text("")
              + "); load it with Model.load(folder, YourModule::new)");
    }
    Features features = root.get("columns").checked(() -> Features.fromJson(root.get("columns")));
    Label label = root.get("label").checked(() -> Label.fromJson(root.get("label")));
    return of(
        Architecture.read(model, path -> folder.resolve(Architecture.SCRIPT)), features, label);
  }

  public int outputs() {
    return architecture.outputs(features).orElse(label.outputs());
  }

  /** Builds the module, with the weights in a run folder. */
  public Module load(Path folder) {
    return ModelFiles.loaded(folder, factory.get());
  }
}
