package dev.lockstep.files.internal.text;

import static dev.lockstep.files.internal.text.TextTable.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.files.internal.TableCells;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Values;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JsonReaderTest {
  private static final int ROWS = 2 * TextBuffer.BLOCK_BYTES / 1000;

  private static List<String> objects(String gap) {
    return IntStream.range(0, ROWS)
        .mapToObj(
            i -> "{\"y\": %d,%s\"u\": {\"s\": \"%s\"}%s}".formatted(i, gap, "}{".repeat(400), gap))
        .toList();
  }

  @Test
  void linesArraysAndIndentedObjectsGiveTheSameRowsWithTheirOwnLines() {
    record Layout(String text, int linesPerRow) {}
    for (Layout layout :
        List.of(
            new Layout(String.join("\n", objects("")), 1),
            new Layout(String.join(" \r\n\r\n", objects("")), 2),
            new Layout(String.join("\n", objects("\n")), 3),
            new Layout("[" + String.join(",\n", objects("")) + "]", 1),
            new Layout(String.join("", objects("")), 0))) {
      TextTable table = read(layout.text(), "y");
      assertThat(table.chunks()).hasSizeGreaterThan(1);
      assertThat(table.inputs()).containsExactly("y", "u.s");
      assertThat(table.rows())
          .isEqualTo(IntStream.range(0, ROWS).mapToObj(Integer::toString).toList());
      assertThat(table.lines())
          .isEqualTo(
              IntStream.range(0, ROWS).mapToObj(i -> 1 + (long) i * layout.linesPerRow()).toList());
    }
  }

  @Test
  void listsWithinListsHaveALimitTogether() {
    String many = "[" + "null,".repeat(900_000) + "0]";
    for (String element : List.of(many, "{\"k\":" + many + "}")) {
      String row = "{\"y\": [" + (element + ",").repeat(5) + "0]}";
      assertThatThrownBy(() -> read(row, "y"))
          .hasMessageContainingAll(":1, column \"y\"", "at most 4194304 values");
    }
  }

  @Test
  void plainNumbersAreNotKeptAsStrings() {
    TextTable table = read("[{\"y\": -1.50}, {\"y\": 1e3}, {}]", "y", "y");
    assertThat(table.rows()).containsExactly("-1.50|-1.50", "1e3|1e3", "|");
    assertThat(table.chunks().get(0).column(0).code(0)).isEqualTo(Values.written(2));
  }

  @Test
  void keysAreSoughtOnlyAsFarAsTheyAreNeeded(@TempDir Path folder) throws IOException {
    String text = String.join("\n", objects("")) + "\n{\"late\": 1}\n";
    assertThat(read(text, "y").inputs()).containsExactly("y", "u.s", "late");
    assertThat(read(text, "late").rows()).endsWith("", "1");
    Path broken = Files.writeString(folder.resolve("t"), text + "{\"y\": }\n");
    try (TableReader reader = new TextFormat().open(broken, TableCells.PLAIN, List.of("y"))) {
      assertThat(reader.names()).contains("y");
      assertThatThrownBy(reader::inputs)
          .hasMessageContaining(":" + (ROWS + 2) + ": not valid JSON");
    }
  }
}
