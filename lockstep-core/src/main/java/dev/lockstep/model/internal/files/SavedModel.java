package dev.lockstep.model.internal.files;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.networks.Architectures;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.SizeSettings;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;

/** The model in a folder, checked against its checksums. Another process may be replacing it. */
public final class SavedModel {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final Path folder;
  private final String version;
  private final ObjectNode description;
  private final Path weights;

  private SavedModel(Path folder, String version) {
    this.folder = folder;
    this.version = version;
    description = readDescription(folder);
    weights = fileOf(ModelFiles.WEIGHTS);
  }

  /**
   * Gives the folder's model to {@code reader}, and does so again if it fails on a replaced one.
   */
  public static <T> T read(Path folder, Function<SavedModel, T> reader) {
    return untilStable(
        () -> versionOf(folder), version -> reader.apply(new SavedModel(folder, version)));
  }

  /**
   * Reads files at one version, and again if that fails and they have another by then: files that
   * were being replaced may have been of two models.
   */
  public static <T> T untilStable(Supplier<String> versions, Function<String, T> reader) {
    long start = System.nanoTime();
    while (true) {
      String version = versions.get();
      try {
        return reader.apply(version);
      } catch (LockstepException e) {
        if (version.equals(versions.get()) || System.nanoTime() - start > PATIENCE.toNanos()) {
          throw e;
        }
      }
    }
  }

  /** The {@code model.json}. */
  public ObjectNode description() {
    return description;
  }

  /** The description, to read with errors that call it damaged. */
  public Setting root() {
    return Setting.root(
        description, path -> folder.resolve(ModelFiles.DESCRIPTION) + " is damaged");
  }

  public Path weights() {
    return weights;
  }

  /** Empty if the user has taken it out. */
  public String checksum() {
    return description.path(ModelFiles.CHECKSUMS.get(ModelFiles.WEIGHTS)).asText();
  }

  public boolean isRecommender() {
    return RecommenderSpec.isIn(description);
  }

  /** Rebuilds a job's model. One that {@link ModelSpec#holdsCode} must be {@code trusted}. */
  public ModelSpec spec(boolean trusted) {
    Require.that(
        !isRecommender(),
        folder
            + " holds a recommender. Use lockstep recommend, evaluate, embed or serve, or Recommender.load(folder).");
    Setting root = root();
    Setting model = root.get("architecture").require();
    if (ModelSpec.isCustom(root)) {
      throw new BadInputException(
          folder
              + " holds a module that Java code built ("
              + model.get("class").text("")
              + "); load it with Model.load(folder, YourModule::new)");
    }
    Require.that(
        trusted || !ModelSpec.holdsCode(root),
        folder
            + " holds a TorchScript module, and loading it runs the code in "
            + ModelFiles.SCRIPT
            + ". If you trust the folder, say so: add --trust, or call Model.loadTrusted(folder).");
    ModelSpec one =
        Architectures.read(model, path -> fileOf(ModelFiles.SCRIPT))
            .fit(ModelSpec.featuresOf(root), ModelSpec.labelsOf(root));
    ModelSpec spec = FoldAverage.over(one, root);
    requireEnoughWeights(spec);
    return spec;
  }

  /** Returns {@code module} with the weights and in evaluation mode, or closes it and throws. */
  public Module load(Module module) {
    try {
      WeightFiles.load(weights, module);
      if (!version.equals(versionOf(folder))) {
        throw new LockstepException(
            "the model in " + folder + " was replaced while it was being read");
      }
    } catch (RuntimeException e) {
      module.close();
      throw e;
    }
    new Modes(module).suspendTraining();
    return module;
  }

  /** Before any is allocated. No type of weight takes less than a byte. */
  private void requireEnoughWeights(ModelSpec spec) {
    double wanted = spec.size(module -> module).weights();
    long bytes = weights.toFile().length();
    if (Files.exists(weights) && wanted > bytes) {
      SizeSettings sizes = new SizeSettings().add("architecture", description.path("architecture"));
      String largest = sizes.add("columns", spec.features()).largest();
      String damaged = folder.resolve(ModelFiles.DESCRIPTION) + " is damaged: " + largest;
      String needed = String.format(Locale.ROOT, ", so the model has %,.0f weights", wanted);
      String stored = ", but " + weights + " has only " + Spelling.count(bytes, "byte");
      throw new BadInputException(damaged + needed + stored);
    }
  }

  private Path fileOf(String name) {
    Path file = folder.resolve(name);
    Path next = folder.resolve(ModelFiles.next(name));
    String key = ModelFiles.CHECKSUMS.get(name);
    if (ModelFiles.vouchesFor(description, name, next)) {
      return next;
    }
    String what = name.equals(ModelFiles.WEIGHTS) ? "the weights" : "it";
    Require.that(
        !description.has(key)
            || description.path(key).asText().equals(Disk.checksum(List.of(file))),
        "%s is damaged: its checksum is not the one in %s. If you replaced %s on purpose, delete %s there."
            .formatted(file, ModelFiles.DESCRIPTION, what, key));
    return file;
  }

  /** Changes with each step of a replacement. */
  public static String versionOf(Path folder) {
    StringBuilder version = new StringBuilder();
    for (String name : ModelFiles.NAMES) {
      try {
        version.append(Disk.identity(folder.resolve(name)));
      } catch (BadInputException absent) {
        version.append('-');
      }
    }
    return version.toString();
  }

  private static ObjectNode readDescription(Path folder) {
    Path file = folder.resolve(ModelFiles.DESCRIPTION);
    Require.that(Files.exists(file), folder + " holds no model: there is no " + file);
    JsonNode root;
    try (InputStream in = Files.newInputStream(file)) {
      root = Json.MAPPER.readTree(in);
    } catch (JsonProcessingException e) {
      throw new BadInputException(file + " is damaged: " + e.getOriginalMessage(), e);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    if (!(root instanceof ObjectNode description && root.path("format").isInt())) {
      throw new BadInputException(file + " is damaged: it has no format version");
    }
    int format = description.path("format").intValue();
    Require.that(
        format >= 1 && format <= ModelFiles.FORMAT,
        "%s has format %s, and this version of Lockstep reads formats 1 to %s"
            .formatted(file, format, ModelFiles.FORMAT));
    return description;
  }
}
