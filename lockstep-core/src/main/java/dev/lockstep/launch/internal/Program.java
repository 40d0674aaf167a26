package dev.lockstep.launch.internal;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;

/**
 * What every rank runs.
 *
 * @param inputs files and folders that every host needs, beside the class path
 * @param outputs folders that rank 0 writes, and may read
 * @param arguments those of {@code main}, with paths as the rank's host spells them
 */
public record Program(
    String mainClass,
    List<Path> classPath,
    List<String> jvmOptions,
    List<Path> inputs,
    List<Path> outputs,
    Function<Paths, List<String>> arguments,
    RankRoles roles) {

  /**
   * What the ranks are, where they are not all alike.
   *
   * @param names by rank, or empty
   * @param expendable the ranks that the job outlives
   */
  public record RankRoles(List<String> names, Set<Integer> expendable) {
    public static final RankRoles ALIKE = new RankRoles(List.of(), Set.of());
  }

  public Program(
      String mainClass,
      List<Path> classPath,
      List<String> jvmOptions,
      List<Path> inputs,
      List<Path> outputs,
      Function<Paths, List<String>> arguments) {
    this(mainClass, classPath, jvmOptions, inputs, outputs, arguments, RankRoles.ALIKE);
  }

  /** Translates the launcher's paths for one host. */
  public interface Paths {
    /** For a path that is, or lies under, one of the inputs or outputs. */
    String of(Path path);
  }

  /** The entries that exist of a class path such as {@code app.jar:lib/*}. */
  public static List<Path> classPath(String text) {
    List<Path> entries = new ArrayList<>();
    for (String entry : text.split(File.pathSeparator, -1)) {
      if (entry.equals("*") || entry.endsWith("/*")) {
        File[] jars =
            new File(entry.substring(0, entry.length() - 1) + ".")
                .listFiles(file -> file.getName().toLowerCase(Locale.ROOT).endsWith(".jar"));
        Arrays.stream(jars == null ? new File[0] : jars)
            .sorted()
            .forEach(jar -> entries.add(jar.toPath()));
      } else if (!entry.isEmpty() && Files.exists(Path.of(entry))) {
        entries.add(Path.of(entry));
      }
    }
    return entries;
  }

  /** This JVM's class path, after what a loader and its parents add to it. */
  public static List<Path> classPathOf(ClassLoader innermost) {
    List<Path> entries = new ArrayList<>();
    for (ClassLoader loader = innermost; loader != null; loader = loader.getParent()) {
      if (loader instanceof java.net.URLClassLoader urls) {
        Arrays.stream(urls.getURLs())
            .filter(url -> url.getProtocol().equals("file"))
            .map(url -> Path.of(java.net.URI.create(url.toString().replace(" ", "%20"))))
            .filter(Files::exists)
            .forEach(entries::add);
      }
    }
    entries.addAll(classPath(System.getProperty("java.class.path")));
    return entries.stream().distinct().toList();
  }
}
