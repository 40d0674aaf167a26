package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ApiTest {
  /** What is listed must keep working, so an addition is a decision and a removal is a break. */
  @Test
  void theApiIsTheOneThatIsListed() throws IOException {
    List<String> found;
    try (Stream<Path> files = Files.list(Path.of("target/classes/dev/lockstep/spark"))) {
      found = files.filter(Files::isRegularFile).sorted().flatMap(ApiTest::declarations).toList();
    }
    Files.write(Path.of("target/api.txt"), found);
    assertThat(found)
        .as("to accept a change, copy target/api.txt to src/test/resources")
        .containsExactlyElementsOf(Files.readAllLines(Path.of("src/test/resources/api.txt")))
        .noneMatch(line -> line.contains("internal"));
  }

  private static Stream<String> declarations(Path classFile) {
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(text, true);
    assertThat(
            ToolProvider.findFirst("javap")
                .orElseThrow()
                .run(out, out, "-protected", classFile.toString()))
        .isZero();
    List<String> lines = text.toString().lines().skip(1).toList();
    return lines.get(0).startsWith("public")
        ? lines.stream()
            .map(
                line -> line.replaceAll("\\b(java|scala|org)\\.([a-z]+\\.)*|dev\\.lockstep\\.", ""))
        : Stream.empty();
  }
}
