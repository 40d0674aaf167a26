package dev.lockstep.files.internal.delta;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.lockstep.BadInputException;
import dev.lockstep.files.internal.parquet.DuckDb;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.lake.Part;
import dev.lockstep.jobs.internal.lake.PartitionColumns;
import dev.lockstep.jobs.internal.lake.TableLog;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Replays Delta Lake's log: its last checkpoint, and the commits since. */
public final class DeltaLog implements TableLog {
  /** A checkpoint's statistics may hold NaN. */
  private static final ObjectReader ACTIONS =
      Json.MAPPER.readerFor(JsonNode.class).with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS);

  private static final String CHECKPOINT_AS_JSON =
      "SELECT to_json(actions)::VARCHAR FROM (SELECT COLUMNS('^(add|metaData|protocol|sidecar)$')"
          + " FROM read_parquet(?, hive_partitioning = false)) actions";

  @Override
  public Snapshot read(Path root) {
    Replay replay = new Replay(root);
    DeltaSegment segment = DeltaSegment.latest(root.resolve(FOLDER));
    segment.checkpoint().forEach(file -> replay.apply(file, false));
    segment.commits().forEach(file -> replay.apply(file, true));
    return replay.snapshot();
  }

  /** The file that a URI in the log stands for, which is relative to {@code folder} or absolute. */
  static Path locate(Path folder, String uri) {
    String path = uri.replaceFirst("^file:(//(?=/))?", "");
    Require.that(
        !path.matches("([a-zA-Z][\\w+.-]*:/|//).*"),
        "the Delta table in " + folder + " has a file that is not on this machine: " + uri);
    Path file = Path.of(PartitionColumns.unescape(path));
    return file.isAbsolute() ? PathMapping.of(file) : folder.resolve(file);
  }

  /** A file is in the table once for each of its deletion vectors, of which one at most is live. */
  private record FileKey(String path, String vector, int offset) {
    static FileKey of(JsonNode action) {
      JsonNode vector = action.path("deletionVector");
      return new FileKey(
          PartitionColumns.unescape(action.path("path").asText()),
          vector.path("pathOrInlineDv").asText(""),
          vector.path("offset").asInt());
    }
  }

  private record Added(String uri, JsonNode partition, JsonNode vector) {}

  private static final class Replay {
    private final Path root;
    private final Map<FileKey, Added> live = new HashMap<>();
    private final List<Path> read = new ArrayList<>();
    private JsonNode protocol = MissingNode.getInstance();
    private JsonNode metadata = MissingNode.getInstance();

    Replay(Path root) {
      this.root = root;
    }

    void apply(Path file, boolean isCommit) {
      read.add(file);
      List<Path> sidecars = new ArrayList<>();
      forEachAction(file, action -> apply(action, isCommit, sidecars));
      for (Path sidecar : sidecars) {
        Require.that(!read.contains(sidecar), file + " names " + sidecar + " a second time");
        apply(sidecar, false);
      }
    }

    private void apply(JsonNode action, boolean isCommit, List<Path> sidecars) {
      JsonNode add = action.path("add");
      if (add.hasNonNull("path")) {
        String uri = add.path("path").asText();
        live.put(
            FileKey.of(add),
            new Added(uri, add.path("partitionValues"), add.path("deletionVector")));
      } else if (action.hasNonNull("remove") && isCommit) {
        live.remove(FileKey.of(action.path("remove")));
      } else if (action.hasNonNull("metaData")) {
        metadata = action.path("metaData");
      } else if (action.hasNonNull("protocol")) {
        protocol = action.path("protocol");
      } else if (action.hasNonNull("sidecar")) {
        Path folder = root.resolve(FOLDER).resolve("_sidecars");
        sidecars.add(locate(folder, action.path("sidecar").path("path").asText()));
      }
    }

    Snapshot snapshot() {
      DeltaSchema schema = new DeltaSchema(root, protocol, metadata);
      List<Part> parts = new ArrayList<>();
      for (Added added : live.values()) {
        Path file = locate(root, added.uri());
        Map<String, String> partition = schema.partition(added.partition());
        DeletionVector deleted =
            added.vector().isObject() ? DeletionVector.of(root, added.vector()) : null;
        parts.add(new Part(file, partition, schema.columns(), deleted));
      }
      return new Snapshot(parts, read);
    }
  }

  private static void forEachAction(Path file, Consumer<JsonNode> visitor) {
    try {
      if (file.toString().endsWith(".json")) {
        try (InputStream in = Files.newInputStream(file);
            MappingIterator<JsonNode> actions = ACTIONS.readValues(in)) {
          while (actions.hasNextValue()) {
            visitor.accept(actions.nextValue());
          }
        }
        return;
      }
      try (Connection connection = DuckDb.connect();
          PreparedStatement query = connection.prepareStatement(CHECKPOINT_AS_JSON)) {
        // DuckDB would take brackets and stars for a glob.
        query.setString(1, file.toAbsolutePath().toString().replaceAll("[\\[*?]", "[$0]"));
        ResultSet actions = query.executeQuery();
        while (actions.next()) {
          visitor.accept(ACTIONS.readTree(actions.getString(1)));
        }
      }
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    } catch (SQLException e) {
      throw new BadInputException(
          file + " is not readable as a Delta checkpoint: " + DuckDb.reason(e), e);
    }
  }
}
