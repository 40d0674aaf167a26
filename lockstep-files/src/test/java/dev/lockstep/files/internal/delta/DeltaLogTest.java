package dev.lockstep.files.internal.delta;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.files.internal.PartRows;
import dev.lockstep.files.internal.parquet.DuckDb;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.table.DataFiles;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** Logs in forms that Spark does not readily write. checks/test_lakes.py has Delta's own. */
class DeltaLogTest {
  private static final String PROTOCOL = "{'protocol':{'minReaderVersion':1}}";

  @TempDir private Path folder;
  private Path table;

  @BeforeEach
  void overwriteATable() throws IOException, SQLException {
    table = folder.resolve("table");
    Files.createDirectories(table.resolve("_delta_log"));
    Files.createDirectories(table.resolve("k=a b"));
    parquet("k=a b/dead.parquet", "SELECT 0 x, 0 y");
    parquet("k=a b/live.parquet", "SELECT range x, 1 y, 9 dropped FROM range(1, 4)");
    commit(0, PROTOCOL, schema("k", "x", "y"), add("dead", ""));
    commit(1, "{'remove':{'path':'k=a%20b/dead.parquet'}}", add("live", ""));
  }

  @Test
  void onlyLiveFilesAreReadWithTheLogsColumnsAndPartitionValues() {
    assertThat(PartRows.of(table).rows())
        .containsExactly("k=logged x=1 y=1", "k=logged x=2 y=1", "k=logged x=3 y=1");
  }

  @ParameterizedTest
  @CsvSource({"''", "table/k=a b", "table/*/*.parquet", "**/*.parquet", "table/k=a b/live.parquet"})
  void noWayOfNamingItBringsDeadFilesBack(String path) {
    assertThat(PartRows.of(folder.resolve(path), "x").rows()).containsExactly("x=1", "x=2", "x=3");
  }

  @ParameterizedTest
  @CsvSource({"link", "link/k=a b", "link/*/*.parquet", "link/k=a b/live.parquet"})
  void aHostThatIsSentItsFilesReadsTheSameTable(String path) throws IOException {
    Files.createSymbolicLink(folder.resolve("link"), table);
    for (Path file : DataFiles.find(folder.resolve(path))) {
      Path copy = Path.of(folder + "/host" + file);
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy);
    }
    assertThat(PartRows.of(Path.of(folder + "/host" + folder.resolve(path))))
        .isEqualTo(PartRows.of(folder.resolve(path)));
  }

  @Test
  void aVariantIsOneColumn() throws IOException {
    Files.copy(
        Path.of("src/test/resources/parquet/spark-lz4.parquet"),
        table.resolve("k=a b/spark.parquet"));
    commit(
        2,
        "{'protocol':{'minReaderVersion':3,'readerFeatures':['variantType']}}",
        "{'metaData':{'schemaString':'{\\'fields\\':[{\\'name\\':\\'loose\\',\\'type\\':\\'variant\\'}]}'}}",
        "{'remove':{'path':'k=a%20b/live.parquet'}}",
        add("spark", ""));
    assertThat(PartRows.of(table, "loose").rows())
        .endsWith("loose={rare=1.0E30, z=text}", "loose=7", "loose=null");
  }

  @Test
  void aDeadFileThatIsNamedAloneIsReadWithAWarning() {
    PartRows read = PartRows.of(table.resolve("k=a b/dead.parquet"));
    assertThat(read.rows()).containsExactly("x=0 y=0");
    assertThat(read.remarks()).singleElement().asString().contains("no live file");
  }

  @Test
  void aColumnThatNoFileHasYetIsMissing() throws IOException {
    commit(2, schema("k", "x", "y", "later"));
    assertThat(PartRows.of(table, "later").rows()).hasSize(3).containsOnly("later=null");
  }

  @Test
  void aCloneReadsTheFilesOfItsSource() throws IOException {
    String source = table.resolve("k=a b/live.parquet").toUri().toString();
    table = Files.createDirectories(folder.resolve("clone/_delta_log")).getParent();
    commit(0, PROTOCOL, schema("x", "y"), "{'add':{'path':'" + source + "'}}");
    assertThat(PartRows.of(table, "x").rows()).containsExactly("x=1", "x=2", "x=3");
  }

  @Test
  void aCheckpointCountsOnlyWithAllItsParts() throws IOException, SQLException {
    String parts = "_delta_log/00000000000000000001.checkpoint.000000000%d.0000000002.parquet";
    parquet(parts.formatted(1), "SELECT {'path': 'k=a%20b/live.parquet'} AS add");
    assertThat(PartRows.of(table).rows()).hasSize(3);
    parquet(
        parts.formatted(2),
        "SELECT {'minReaderVersion': 1} protocol UNION ALL BY NAME SELECT"
            + " {'schemaString': '{\"fields\":[{\"name\":\"y\"}]}'} metaData");
    assertThat(PartRows.of(table).rows()).containsExactly("y=1", "y=1", "y=1");
  }

  @Test
  void aDeletionVectorHidesItsRowsTravelsWithTheTableAndMustBeIntact() throws IOException {
    ByteArrayOutputStream bitmap = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bitmap);
    out.writeInt(Integer.reverseBytes(1681511377));
    Roaring64NavigableMap.bitmapOf(1).serializePortable(out);
    CRC32 sum = new CRC32();
    sum.update(bitmap.toByteArray());
    ByteBuffer stored = ByteBuffer.allocate(bitmap.size() + 9).put((byte) 1).putInt(bitmap.size());
    stored.put(bitmap.toByteArray()).putInt((int) sum.getValue());
    Path vector = Files.write(table.resolve("vector.bin"), stored.array());
    String descriptor =
        ",'deletionVector':{'storageType':'p','pathOrInlineDv':'%s','offset':1,'sizeInBytes':%d,'cardinality':1}"
            .formatted(vector.toUri(), bitmap.size());
    commit(2, add("live", descriptor), "{'remove':{'path':'k=a%20b/live.parquet'}}");

    assertThat(PartRows.of(table, "x").rows()).containsExactly("x=1", "x=3");
    assertThat(DataFiles.find(table)).hasSize(5).contains(vector);
    Files.write(vector, stored.put(stored.limit() - 6, (byte) 2).array());
    assertThatThrownBy(() -> PartRows.of(table)).hasMessageContainingAll("vector.bin", "damaged");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          2 | {'protocol':{'minReaderVersion':3,'readerFeatures':['catalogManaged']}} | "catalogManaged"
          2 | {'protocol':{'minReaderVersion':4}}        | reader version 4
          2 | {'add':{'path':'s3://bucket/p.parquet'}}   | not on this machine: s3://bucket
          2 | {'add':{'path':'gone.parquet'}}            | gone.parquet is in the log
          2 | {'remove':{'path':'k=a%20b/live.parquet'}} | no live file
          2 | {'add':{'pa                                | 00000000000000000002.json
          3 | {}                                         | lacks version 2
          """)
  void aLogThatCannotBeFollowedIsRefused(int version, String action, String reason)
      throws IOException {
    commit(version, action);
    assertThatThrownBy(() -> PartRows.of(table)).hasMessageContaining(reason);
  }

  private static String add(String name, String more) {
    return "{'add':{'path':'k=a%20b/"
        + name
        + ".parquet','partitionValues':{'k':'logged'}"
        + more
        + "}}";
  }

  private static String schema(String... names) {
    var struct = Json.object();
    List.of(names).forEach(name -> struct.withArray("fields").addObject().put("name", name));
    var action = Json.object();
    action
        .putObject("metaData")
        .put("schemaString", struct + "")
        .putArray("partitionColumns")
        .add("k");
    return action.toString();
  }

  private void commit(int version, String... actions) throws IOException {
    Files.writeString(
        table.resolve("_delta_log/%020d.json".formatted(version)),
        String.join("\n", actions).replace('\'', '"'));
  }

  private void parquet(String name, String query) throws SQLException {
    try (Connection connection = DuckDb.connect();
        Statement statement = connection.createStatement()) {
      statement.execute("COPY (" + query + ") TO '" + table.resolve(name) + "' (FORMAT parquet)");
    }
  }
}
