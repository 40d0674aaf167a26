package dev.lockstep.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.optim.Schedules;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds docs/java.md and docs/layers.md to the library. */
class ManualTest {
  private static final Path DOCS = Path.of("../docs");

  /** A block that starts with an import is a whole program. */
  private static final Pattern PROGRAM =
      Pattern.compile("```java\n(import .*?public class (\\w+).*?)```", Pattern.DOTALL);

  static Stream<Arguments> programs() throws IOException {
    return PROGRAM
        .matcher(Files.readString(DOCS.resolve("java.md")))
        .results()
        .map(block -> Arguments.of(block.group(2), block.group(1)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("programs")
  void aWholeProgramCompilesRunsAndLearns(String name, String source, @TempDir Path folder)
      throws IOException, ReflectiveOperationException {
    Path file = Files.writeString(folder.resolve(name + ".java"), source);
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", file.toString()))
        .as("javac's exit status")
        .isZero();

    List<String> printed = run(name, folder).lines().toList();

    assertThat(printed)
        .as("a last score")
        .filteredOn(line -> line.matches("(accuracy|rmse) .*"))
        .last()
        .matches(line -> line.matches("accuracy (0\\.9|1\\.0).*|rmse 0\\.[01].*"));
  }

  /** Returns what it printed. */
  private static String run(String name, Path folder)
      throws IOException, ReflectiveOperationException {
    PrintStream before = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      String[] arguments = {folder.resolve("run").toString()};
      loader.loadClass(name).getMethod("main", String[].class).invoke(null, (Object) arguments);
    } finally {
      System.setOut(before);
    }
    return printed.toString(StandardCharsets.UTF_8);
  }

  @Test
  void everyLayerLossScheduleAndMetricIsListed() throws IOException, ClassNotFoundException {
    List<String> names = new ArrayList<>();
    for (Class<?> factory : List.of(Losses.class, Schedules.class, Metrics.class)) {
      Arrays.stream(factory.getDeclaredMethods())
          .filter(method -> Modifier.isPublic(method.getModifiers()))
          .forEach(method -> names.add(factory.getSimpleName() + "." + method.getName()));
    }
    for (String file : Path.of("../lockstep-core/src/main/java/dev/lockstep/nn").toFile().list()) {
      if (file.matches("[A-Z]\\w+\\.java")) {
        Class<?> type = Class.forName("dev.lockstep.nn." + file.replace(".java", ""));
        if (Module.class.isAssignableFrom(type) && !Modifier.isAbstract(type.getModifiers())) {
          names.add(type.getSimpleName());
        }
      }
    }
    String page = Files.readString(DOCS.resolve("layers.md"));

    assertThat(names)
        .contains("Linear")
        .allMatch(name -> Pattern.compile("[` ]" + name + "[(.]").matcher(page).find());
  }
}
