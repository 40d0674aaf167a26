package dev.lockstep.files.internal;

import static dev.lockstep.files.internal.TableCells.PLAIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.Notation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tables of several files. */
class FolderTest {
  @TempDir private Path folder;

  @Test
  void partitionFoldersAreColumnsAfterThoseOfTheFiles() throws IOException {
    write("region=a%2Fb+Z%C3%BC 5%/_day=1/p.csv", "x,y\n1,2\n");
    write("region=north/_day=__HIVE_DEFAULT_PARTITION__/p.json", "{\"x\":3,\"y\":4}\n");
    for (Path path : List.of(folder, folder.resolve("region=*/*/p.*"))) {
      assertThat(PartRows.of(path).rows())
          .containsExactly("x=1 y=2 region=a/b+Zü 5% _day=1", "x=3 y=4 region=north _day=null");
    }
  }

  @Test
  void theLabelMayBeAFolderAndAFileThatHoldsAColumnOverrulesItsFolder() throws IOException {
    write("y=yes/x=9/p.csv", "x\n1\n2\n");
    assertThat(PartRows.of(folder).rows()).containsExactly("x=1 y=yes", "x=2 y=yes");
    assertThat(PartRows.of(folder, "y").rows()).containsExactly("y=yes", "y=yes");
  }

  @ParameterizedTest
  @CsvSource({"region=north", "region=north/p.csv", "region=north/*.csv"})
  void aFolderAroundATableGivesAColumnOnlyToWhoeverAsks(String inner) throws IOException {
    write("region=north/p.csv", "x,y\n1,2\n");
    assertThat(PartRows.of(folder.resolve(inner)).rows()).containsExactly("x=1 y=2");
    assertThat(PartRows.of(folder.resolve(inner), "region").rows()).containsExactly("region=north");
  }

  @Test
  void pandasSavedIndexIsAnInputForAJobThatNamesIt() throws IOException {
    write("p.csv", "Unnamed: 0,x,y\n0,1,2\n");
    assertThat(Table.at(folder, TableCells.PLAIN).names(List.of("y", "Unnamed: 0")))
        .containsExactly("Unnamed: 0", "x", "y");
  }

  @ParameterizedTest
  @CsvSource({"New York", "12:30"})
  void aLoneColumnBesideALabelsFolderIsNotSplit(String value) throws IOException {
    write("y=1/p.csv", "x\n" + (value + "\n").repeat(3));
    assertThat(PartRows.of(folder).rows()).hasSize(3).containsOnly("x=" + value + " y=1");
  }

  @Test
  void aColumnThatSomeFilesLackIsMissingThereAndThatIsSaidOnce() throws IOException {
    write("1.csv", "x,y\n1,2\n");
    write("2.csv", "x,y\n3,4\n");
    write("3.csv", "z,y,x\n5,6,seven\n");
    PartRows read = PartRows.of(folder);
    assertThat(read.rows()).containsExactly("x=1 y=2 z=null", "x=3 y=4 z=null", "x=seven y=6 z=5");
    assertThat(read.remarks())
        .singleElement()
        .asString()
        .contains("1.csv and 1 more file have no column \"z\"");
    assertThatThrownBy(() -> PartRows.of(folder, "x", "zz"))
        .hasMessageContaining("1.csv has no column \"zz\". Known: x, y, z.");
  }

  @Test
  void aFileWithoutTheLabelIsWarnedOfAndAddsNoColumn() throws IOException {
    write("test.csv", "x,w,extra\n1,2,3\n");
    write("train.csv", "x,w,y\n4,5,6\n");
    PartRows read = PartRows.of(folder);
    assertThat(read.rows()).containsExactly("x=1 w=2 y=null", "x=4 w=5 y=6");
    assertThat(read.remarks())
        .singleElement()
        .asString()
        .startsWith("warning: ")
        .contains("test.csv has no column \"y\"");
  }

  @ParameterizedTest
  @CsvSource({
    "a-headerless.csv, '1,2,3;4,5,6'",
    "lookup.csv, 'x,name;1,one'",
    "z.json, '{\"v\":1}'"
  })
  void aFileOfOtherColumnsIsRefusedByName(String name, String lines) throws IOException {
    write("part.csv", "x,w,y\n1,2,3\n");
    write(name, lines.replace(';', '\n'));
    assertThatThrownBy(() -> PartRows.of(folder))
        .hasMessageContaining(name + " does not have the columns");
    assertThatThrownBy(() -> PartRows.of(folder, "x", "w"))
        .hasMessageContaining(name + " does not have the columns");
  }

  @Test
  void emptyPartsLitterAndDescriptionsArePassedOver() throws IOException {
    write("0.csv", "");
    write("1.csv", "y,never,x\n");
    new GZIPOutputStream(Files.newOutputStream(folder.resolve("2.csv.gz"))).close();
    write("2.csv", "\"\"\n");
    write("3.csv", "x,y\n1,2\n");
    for (String name :
        List.of("_SUCCESS", ".3.csv.crc", "_temporary/0/k=1/4.csv", "k=1_$folder$", "README.md")) {
      write(name, "x,y\n8,9\n");
    }
    PartRows read = PartRows.of(folder);
    assertThat(read.rows()).containsExactly("x=1 y=2");
    assertThat(read.remarks()).singleElement().asString().contains("passed over", "README.md");
    assertThatThrownBy(() -> PartRows.of(folder.resolve("[02]*")))
        .hasMessageContaining("0.csv is empty, and so are");
  }

  @Test
  void aHeaderlessPartOfOneRowIsNotTakenForAnEmptyOneInSilence() throws IOException {
    write("1.csv", "x,y\n1,2\n");
    write("2.csv", "3,4\n");
    assertThat(PartRows.of(folder).remarks()).singleElement().asString().contains("2.csv", "3, 4");
  }

  @Test
  void onlyTheFilesThatAStreamCommittedAreRead() throws IOException {
    for (String name : List.of("a", "b", "failed")) {
      write("k=1/" + name + ".csv", "x,y\n" + name + ",2\n");
    }
    write("_spark_metadata/8", "what a compaction has replaced is not read");
    write("_spark_metadata/9.compact", "v1\n{\"path\":\"file:///moved/k=1/a.csv\"}");
    write("_spark_metadata/10", "v1\n{\"path\":\"file:///moved/k=1/b.csv\"}");
    assertThat(PartRows.of(folder.resolve("k=1"), "x").rows()).containsExactly("x=a", "x=b");
  }

  @Test
  void onlyTheFilesThatDatabricksCommittedAndKeptAreRead() throws IOException {
    for (int id = 1; id <= 3; id++) {
      write("_started_" + id, "");
      write("part-0-tid-" + id + "-c.csv", "x,y\n" + id + ",2\n");
    }
    write("_committed_1", "{\"added\":[\"part-0-tid-1-c.csv\"],\"removed\":[]}");
    write(
        "_committed_2",
        "{\"added\":[\"part-0-tid-2-c.csv\"],\"removed\":[\"part-0-tid-1-c.csv\"]}");
    assertThat(PartRows.of(folder, "x").rows()).containsExactly("x=2");
  }

  @ParameterizedTest
  @CsvSource({
    "metadata/v1.metadata.json, data/k=1, Iceberg",
    ".hoodie/hoodie.properties, k=1, Hudi",
    "k=1/delete_delta_0000002_0000002_0000/bucket_0, k=1/base_0000001, ACID"
  })
  void aTableWhoseDeadFilesCannotBeToldIsRefusedByName(String mark, String data, String name)
      throws IOException {
    write(mark, "{}");
    write(data + "/p.csv", "x,y\n1,2\n");
    for (Path path : List.of(folder, folder.resolve(data), folder.resolve("**/*.csv"))) {
      assertThatThrownBy(() -> PartRows.of(path)).hasMessageContaining(name);
    }
  }

  @Test
  void theIdentityChangesWithAFileThatIsAddedOrRewritten() throws IOException {
    write("1.csv", "x,y\n1,2\n");
    Table table = Table.at(folder, PLAIN);
    String first = table.identity();
    write("_SUCCESS", "");
    assertThat(table.identity()).isEqualTo(first);
    write("1.csv", "x,y\n1,22\n");
    String second = table.identity();
    write("2.csv", "x,y\n3,4\n");
    assertThat(List.of(first, second, table.identity(), Table.at(folder, PLAIN).identity()))
        .doesNotHaveDuplicates();
  }

  @Test
  void theFirstFormatReadsEveryFileWithTheFirstOnesColumns() throws IOException {
    Path first = write("k=1/a.csv", "x,y\n1,2\n");
    Path second = write("k=2/b.csv", "x,z,y\n3,4,5\n");
    write("_k=3/c.csv", "x,y\n6,7\n");
    write("_delta_log/00000000000000000000.json", "{}");
    Table table =
        Table.at(folder, PLAIN).with(PLAIN.with(Notation.FORMAT_1, FittingRules.FORMAT_1));
    assertThat(table.files()).containsExactly(first, second);
    assertThat(PartRows.of(table).rows()).containsExactly("x=1 y=2", "x=3 y=5");
  }

  private Path write(String name, String text) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    return Files.writeString(folder.resolve(name), text);
  }
}
