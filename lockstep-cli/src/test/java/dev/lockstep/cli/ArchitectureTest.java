package dev.lockstep.cli;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  /** Each may import those after it. */
  private static final List<String> LAYERS =
      List.of(
          "cli",
          "services",
          "files",
          "jobs",
          "launch",
          "train",
          "strategy",
          "model",
          "data",
          "metrics",
          "optim",
          "nn",
          "comm",
          "cluster",
          "tensor",
          "internal");

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.lockstep");

  private static String pattern(String layer) {
    return "dev.lockstep." + layer + "..";
  }

  private static boolean isApi(JavaClass type) {
    return type.getModifiers().contains(JavaModifier.PUBLIC)
        && !type.getPackageName().matches(".*\\.(internal|cli)\\b.*")
        && type.getEnclosingClass().map(ArchitectureTest::isApi).orElse(true);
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

  @ParameterizedTest
  @CsvSource({
    "(tensor|comm), org.bytedeco..",
    "files, org.duckdb..",
    "cli, picocli..",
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

  @Test
  void theApiShowsNoInternalOrForeignType() {
    assertThat(
            CLASSES.stream()
                .filter(ArchitectureTest::isApi)
                .flatMap(type -> type.getMembers().stream())
                .filter(
                    member ->
                        !Collections.disjoint(
                            member.getModifiers(),
                            Set.of(JavaModifier.PUBLIC, JavaModifier.PROTECTED)))
                .flatMap(member -> member.getAllInvolvedRawTypes().stream()))
        .isNotEmpty()
        .allMatch(
            type ->
                type.isPrimitive()
                    || type.getPackageName().startsWith("java.")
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
                            .filter(
                                member ->
                                    !member.isSynthetic()
                                        && (member.getModifiers()
                                                & (Modifier.PUBLIC | Modifier.PROTECTED))
                                            != 0)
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
            Files.readAllLines(Path.of("src/test/resources/api.txt")));
  }
}
