package dev.lockstep.files.internal.delta;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.lake.LoggedSchema;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** A Delta table's columns. Making one refuses a table that would be read wrongly. */
final class DeltaSchema {
  private static final int READER_VERSION = 3;

  private static final Set<String> READER_FEATURES =
      Set.of(
          "columnMapping",
          "deletionVectors",
          "timestampNtz",
          "typeWidening",
          "typeWidening-preview",
          "v2Checkpoint",
          "vacuumProtocolCheck",
          "variantType",
          "variantType-preview",
          "variantShredding",
          "variantShredding-preview");

  private final Path root;
  private final String mapping;
  private final Map<String, String> byStoredName = new LinkedHashMap<>();
  private final Map<String, String> partitionsByStoredName = new LinkedHashMap<>();
  private final Map<String, String> structs = new LinkedHashMap<>();
  private final LoggedSchema columns;

  DeltaSchema(Path root, JsonNode protocol, JsonNode metadata) {
    this.root = root;
    if (protocol.isMissingNode() || metadata.isMissingNode()) {
      throw refusal("has no protocol or no schema in its log");
    } else if (protocol.path("minReaderVersion").asInt() > READER_VERSION) {
      throw unsupported("needs reader version " + protocol.path("minReaderVersion").asInt());
    }
    for (JsonNode feature : protocol.path("readerFeatures")) {
      if (!READER_FEATURES.contains(feature.asText())) {
        throw unsupported("needs the reader feature " + Spelling.quote(feature.asText()));
      }
    }
    mapping = metadata.path("configuration").path("delta.columnMapping.mode").asText("none");
    try {
      addFields(Json.MAPPER.readTree(metadata.path("schemaString").asText()), "", "");
    } catch (JsonProcessingException e) {
      throw refusal("has a schema that is not valid JSON: " + e.getOriginalMessage());
    }
    for (JsonNode key : metadata.path("partitionColumns")) {
      byStoredName.entrySet().stream()
          .filter(column -> column.getValue().equalsIgnoreCase(key.asText()))
          .forEach(column -> partitionsByStoredName.put(column.getKey(), column.getValue()));
    }
    columns = new LoggedSchema(byStoredName, structs);
  }

  LoggedSchema columns() {
    return columns;
  }

  /** From a file's {@code partitionValues}. */
  Map<String, String> partition(JsonNode values) {
    Map<String, String> partition = new LinkedHashMap<>();
    partitionsByStoredName.forEach(
        (stored, name) -> partition.put(name, values.path(stored).asText("")));
    return partition;
  }

  private void addFields(JsonNode struct, String storedPrefix, String prefix) {
    for (JsonNode field : struct.path("fields")) {
      String own = field.path("name").asText();
      String stored =
          mapping.equalsIgnoreCase("none")
              ? own
              : field.path("metadata").path("delta.columnMapping.physicalName").asText(own);
      JsonNode type = field.path("type");
      // Files are read by name. Delta itself gives a column one name for ever, which starts so.
      if (mapping.equalsIgnoreCase("id") && !stored.startsWith("col-")) {
        throw unsupported("was converted from another format, and maps its columns by id");

      } else if (type.path("type").asText().equals("struct")) {
        structs.put(storedPrefix + stored, prefix + own);
        addFields(type, storedPrefix + stored + ".", prefix + own + ".");
      } else {
        byStoredName.put(storedPrefix + stored, prefix + own);
      }
    }
  }

  private BadInputException unsupported(String what) {
    String advice = "Export the table as Parquet, or train from a DataFrame in Spark.";
    return refusal(what + ", which Lockstep cannot read. " + advice);
  }

  private BadInputException refusal(String what) {
    return new BadInputException("the Delta table " + root.toAbsolutePath() + " " + what);
  }
}
