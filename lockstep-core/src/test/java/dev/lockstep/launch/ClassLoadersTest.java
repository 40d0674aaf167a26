package dev.lockstep.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.launch.internal.ClassPath;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.loader.tools.Library;
import org.springframework.boot.loader.tools.LibraryScope;
import org.springframework.boot.loader.tools.LoaderImplementation;
import org.springframework.boot.loader.tools.Repackager;

/** Launches from programs whose classes are not on {@code java.class.path}. */
class ClassLoadersTest {
  private static final String PROGRAM =
      """
      import dev.lockstep.launch.Launch;

      public class Service {
        public static void main(String[] arguments) {
          System.out.println(Launch.builder().build().run(rank -> "from " + Service.class.getName()));
        }
      }
      """;

  /** Without the native libraries, which take seconds to pack and which one rank does not need. */
  private static final List<Path> LIBRARIES =
      ClassPath.parse(System.getProperty("java.class.path")).stream()
          .filter(
              entry ->
                  !entry
                      .getFileName()
                      .toString()
                      .matches(".*(linux|macosx|windows|spring|test-classes).*"))
          .toList();

  private static final String CLASS_PATH =
      LIBRARIES.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));

  @TempDir Path root;
  private Path source;
  private Path classes;

  @BeforeEach
  void compile() throws IOException {
    source = Files.writeString(root.resolve("Service.java"), PROGRAM);
    classes = root.resolve("classes");
    tool("javac", "-proc:none", "-cp", CLASS_PATH, "-d", classes.toString(), source.toString());
  }

  private static void tool(String name, String... arguments) {
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }

  private File jarOf(Path folder, String name) {
    Path jar = root.resolve(name);
    tool("jar", "c0f", jar.toString(), "-C", folder.toString(), ".");
    return jar.toFile();
  }

  private String java(String... arguments) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of(arguments));
    Path output = root.resolve("output");
    Process process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(process.waitFor(2, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    return Files.readString(output);
  }

  /** Spring Boot has had two loaders, which spell their URLs differently. */
  @ParameterizedTest
  @EnumSource(LoaderImplementation.class)
  void aSpringBootJarLaunchesRanks(LoaderImplementation loader) throws Exception {
    File jar = jarOf(classes, "my service+1.jar");
    Repackager boot = new Repackager(jar);
    boot.setMainClass("Service");
    boot.setLoaderImplementation(loader);
    boot.repackage(
        callback -> {
          for (Path entry : LIBRARIES) {
            callback.library(
                new Library(
                    Files.isDirectory(entry) ? jarOf(entry, "lockstep-core.jar") : entry.toFile(),
                    LibraryScope.COMPILE));
          }
        });
    assertThat(java("-jar", jar.toString())).contains("[from Service]");
  }

  @Test
  void aProgramWhoseClassesAreOnlyInMemoryIsToldToSetTheClassPath() throws Exception {
    assertThat(java("-cp", CLASS_PATH, source.toString()))
        .contains("BadInputException", "could not load Service", "classPath(");
  }
}
