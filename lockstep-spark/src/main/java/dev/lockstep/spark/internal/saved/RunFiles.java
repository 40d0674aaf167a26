package dev.lockstep.spark.internal.saved;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.folder.HistoryFile;
import dev.lockstep.launch.internal.agent.Scratch;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/** The model in a run folder, held in memory. Immutable. */
public final class RunFiles implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int PIECE_BYTES = 16 << 20;

  private static final String PARAMS = "spark";

  /** The description comes last, and vouches for the rest. */
  private static final List<String> NAMES =
      Stream.concat(Stream.of(HistoryFile.NAME), ModelFiles.NAMES.stream()).toList();

  public final String id = UUID.randomUUID().toString();
  private final String origin;
  private final Map<String, List<byte[]>> files = new LinkedHashMap<>();
  private transient @Nullable Broadcast<RunFiles> broadcast;
  private transient @Nullable SparkContext broadcaster;

  private RunFiles(String origin) {
    this.origin = origin;
  }

  /** Reads and checks a run folder. A model that holds a script must be {@code trusted}. */
  public static RunFiles read(HadoopPath folder, boolean trusted) {
    RunFiles run = SavedModel.untilStable(() -> folder.version(NAMES), version -> readOnce(folder));
    String code =
        " holds a TorchScript module, and predicting with it runs the code in " + ModelFiles.SCRIPT;
    Require.that(
        trusted || !ModelSpec.holdsCode(run.description()), folder + code + "." + Trust.ADVICE);
    return run;
  }

  private static RunFiles readOnce(HadoopPath folder) {
    RunFiles run = new RunFiles(folder.toString());
    for (String name : NAMES) {
      boolean describes = name.equals(ModelFiles.DESCRIPTION);
      HadoopPath file = describes ? new ModelFolder(folder).description() : folder.child(name);
      if (file.exists()) {
        try (InputStream in = file.open()) {
          List<byte[]> pieces = new ArrayList<>();
          do {
            pieces.add(in.readNBytes(PIECE_BYTES));
          } while (pieces.get(pieces.size() - 1).length == PIECE_BYTES);
          run.files.put(name, pieces);
        } catch (IOException e) {
          throw file.cannotRead(e);
        }
      }
    }
    run.unpacked(copy -> SavedModel.read(copy, SavedModel::description));
    return run;
  }

  /**
   * The params that the model in {@code path} was saved with, if Spark saved it. They are in its
   * description, so that they change with the weights; format 1 has them only beside it.
   */
  public Optional<SavedParams> params(String path, SparkContext spark) {
    JsonNode description = Json.parse(text(ModelFiles.DESCRIPTION));
    if (description.has(PARAMS)) {
      return Optional.of(new SavedParams(description.path(PARAMS).toString()));
    }
    return description.path("format").asInt() == 1
            && HadoopPath.at(path, spark.hadoopConfiguration()).child(SavedParams.FOLDER).exists()
        ? Optional.of(SavedParams.read(path, spark))
        : Optional.empty();
  }

  /** The text of a {@code model.json} that has these params. */
  String describedWith(SavedParams params) {
    ObjectNode description = (ObjectNode) Json.parse(text(ModelFiles.DESCRIPTION));
    return description.set(PARAMS, Json.parse(params.json())).toPrettyString() + "\n";
  }

  /** The same model, with labels that differ only in how they decide. */
  public RunFiles withLabels(UnaryOperator<Label> change) {
    Setting root = description();
    List<Label> labels = ModelSpec.labelsOf(root).stream().map(change).toList();
    ObjectNode description = (ObjectNode) Json.parse(text(ModelFiles.DESCRIPTION));
    description.set("label", ModelSpec.toJson(ModelSpec.featuresOf(root), labels).get("label"));
    RunFiles changed = new RunFiles(origin);
    changed.files.putAll(files);
    changed.files.put(
        ModelFiles.DESCRIPTION, List.of(description.toString().getBytes(StandardCharsets.UTF_8)));
    return changed;
  }

  public long weightBytes() {
    return files.getOrDefault(ModelFiles.WEIGHTS, List.of()).stream()
        .mapToLong(piece -> piece.length)
        .sum();
  }

  /** The {@code model.json}. */
  public Setting description() {
    return Setting.root(
        Json.parse(text(ModelFiles.DESCRIPTION)),
        path -> origin + "/" + ModelFiles.DESCRIPTION + " is damaged");
  }

  /** The numbers of each line of {@code history.jsonl}. */
  public List<Map<String, Double>> history() {
    return text(HistoryFile.NAME).lines().map(Json::parse).map(Json::numbers).toList();
  }

  public synchronized Broadcast<RunFiles> broadcast(SparkContext spark) {
    if (broadcast == null || !spark.equals(broadcaster)) {
      broadcast = JavaSparkContext.fromSparkContext(spark).broadcast(this);
      broadcaster = spark;
    }
    return broadcast;
  }

  /** Runs {@code work} on a temporary copy of the folder. Its complaints name the original. */
  public <T> T unpacked(Function<Path, T> work) {
    try (Scratch scratch = Scratch.create()) {
      writeTo(scratch.folder());
      try {
        return work.apply(scratch.folder());
      } catch (BadInputException e) {
        throw new BadInputException(
            String.valueOf(e.getMessage()).replace(scratch.folder().toString(), origin), e);
      }
    } catch (IOException e) {
      throw new LockstepException("cannot write a temporary copy of the model: " + e, e);
    }
  }

  public void writeTo(Path folder) throws IOException {
    for (Map.Entry<String, List<byte[]>> file : files.entrySet()) {
      try (OutputStream out = Files.newOutputStream(folder.resolve(file.getKey()))) {
        for (byte[] piece : file.getValue()) {
          out.write(piece);
        }
      }
    }
  }

  private String text(String name) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    files.getOrDefault(name, List.of()).forEach(all::writeBytes);
    return all.toString(StandardCharsets.UTF_8);
  }
}
