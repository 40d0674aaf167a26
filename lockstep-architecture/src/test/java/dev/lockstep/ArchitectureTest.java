package dev.lockstep;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  /** Each may import those after it. */
  private static final List<String> LAYERS =
      List.of(
          "cli",
          "serving",
          "services",
          "kafka",
          "files",
          "spark",
          "jobs",
          "launch",
          "train",
          "strategy",
          "model",
          "data",
          "metrics",
          "optim",
          "nn",
          "graph",
          "comm",
          "cluster",
          "tensor",
          "internal");

  private static final Path ROOT = Path.of("..");

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .importPaths(
              under(ROOT, 1)
                  .filter(module -> module.getFileName().toString().startsWith("lockstep-"))
                  .filter(module -> Files.exists(module.resolve("src/main")))
                  .map(module -> module.resolve("target/classes"))
                  .toList());

  private static final Pattern TOP_LEVEL_TYPE =
      Pattern.compile("^(?:[a-z-]+ )*(?:class|@?interface|enum|record) (\\w+)", Pattern.MULTILINE);

  private static Stream<Path> under(Path folder, int depth) {
    try (Stream<Path> paths = Files.walk(folder, depth)) {
      return paths.toList().stream();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String pattern(String layer) {
    return "dev.lockstep." + layer + "..";
  }

  private static boolean isApi(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && !type.getPackageName().matches(".*\\.(internal|cli)\\b.*")
        && type.getEnclosingClass().map(ArchitectureTest::isApi).orElse(true);
  }

  /** Nobody outside its package can reach a protected member of a final class. */
  private static boolean isShown(Class<?> owner, Member member) {
    return Modifier.isPublic(member.getModifiers())
        || (Modifier.isProtected(member.getModifiers()) && !Modifier.isFinal(owner.getModifiers()));
  }

  @Test
  void dependenciesPointDownOnly() {
    assertThat(
            CLASSES.stream()
                .map(JavaClass::getPackageName)
                .filter(name -> !name.equals("dev.lockstep"))
                .map(name -> name.split("\\.", -1)[2])
                .distinct())
        .containsExactlyInAnyOrderElementsOf(LAYERS);
    for (int i = 1; i < LAYERS.size(); i++) {
      String[] above =
          LAYERS.subList(0, i).stream().map(ArchitectureTest::pattern).toArray(String[]::new);
      noClasses()
          .that()
          .resideInAnyPackage(pattern(LAYERS.get(i)), "dev.lockstep")
          .should()
          .dependOnClassesThat(resideInAnyPackage(above))
          .check(CLASSES);
    }
  }

  @Test
  void noPackagesFormACycle() {
    slices().matching("dev.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  /** Tests, examples and checks count too, since a search by name finds them as well. */
  @Test
  void noTopLevelNameIsUsedTwice() throws IOException {
    List<Path> sources =
        under(ROOT, 3)
            .filter(path -> path.endsWith("src") || path.equals(ROOT.resolve("checks")))
            .filter(path -> !path.toString().contains("target"))
            .flatMap(folder -> under(folder, Integer.MAX_VALUE))
            .filter(path -> path.toString().endsWith(".java"))
            .toList();
    List<String> names = new ArrayList<>();
    for (Path source : sources) {
      TOP_LEVEL_TYPE
          .matcher(Files.readString(source))
          .results()
          .forEach(type -> names.add(type.group(1)));
    }

    assertThat(names).contains("Trainer", "LockstepEstimator", "ArchitectureTest");
    assertThat(names.stream().filter(name -> Collections.frequency(names, name) > 1)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "(tensor|comm), org.bytedeco..",
    "files, org.duckdb..",
    "kafka, org.apache.kafka..",
    "model, ai.djl..",
    "cli, picocli..",
    "serving, org.eclipse.jetty..",
    "serving, io.prometheus..",
    "spark, org.apache.(spark|hadoop)..",
    "spark, scala..",
    "services, org.apache.arrow.(flight|memory|vector|c|util|compression)..",
    "files, org.apache.arrow.flatbuf.."
  })
  void eachLibraryHasOneImporter(String layer, String library) {
    noClasses()
        .that()
        .resideOutsideOfPackage(pattern(layer))
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(CLASSES);
  }

  /** Spark's estimator and model show Spark's own types too. */
  @ParameterizedTest
  @CsvSource({"false, java", "true, java|scala|org.apache.spark"})
  void theApiShowsNoInternalOrForeignType(boolean ofSpark, String allowed) {
    assertThat(
            CLASSES.stream()
                .filter(ArchitectureTest::isApi)
                .filter(type -> type.getPackageName().equals("dev.lockstep.spark") == ofSpark)
                .flatMap(type -> type.getMembers().stream())
                .filter(member -> isShown(member.getOwner().reflect(), member.reflect()))
                .flatMap(member -> member.getAllInvolvedRawTypes().stream()))
        .isNotEmpty()
        .allMatch(
            type ->
                type.isPrimitive()
                    || type.getName().matches("(" + allowed + ")\\..*")
                    || (type.getPackageName().startsWith("dev.lockstep") && isApi(type)));
  }

  /** What is listed must keep working, so an addition is a decision and a removal is a break. */
  @Test
  void theApiIsTheOneThatIsListed() throws IOException {
    List<String> found =
        CLASSES.stream()
            .filter(ArchitectureTest::isApi)
            .map(JavaClass::reflect)
            .flatMap(
                type ->
                    Stream.concat(
                        Stream.of(type.toGenericString()),
                        Stream.of(
                                type.getDeclaredConstructors(),
                                type.getDeclaredMethods(),
                                type.getDeclaredFields())
                            .flatMap(Stream::of)
                            .filter(member -> !member.isSynthetic() && isShown(type, member))
                            .map(
                                member ->
                                    type.getSimpleName()
                                        + ": "
                                        + (member instanceof Executable code
                                                ? code.toGenericString()
                                                : member)
                                            .toString()
                                            .replaceAll(
                                                "\\b([a-z]+\\.)+|\\b(public|final|synchronized) ",
                                                ""))
                            .sorted()))
            .sorted()
            .toList();
    Files.write(Path.of("target/api.txt"), found);
    assertThat(found)
        .as("to accept a change, copy target/api.txt to src/test/resources")
        .containsExactlyInAnyOrderElementsOf(
            Files.readAllLines(Path.of("src/test/resources/api.txt")))
        .noneMatch(line -> line.contains(".internal."));
  }
}
