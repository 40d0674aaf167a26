package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.launch.internal.ClassPath;
import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The flag that adds a user's own code. */
final class UserClasses {
  @Option(
      names = {"--class-path", "-cp"},
      paramLabel = "PATH",
      description = "Your jars and folders, between colons; Lockstep's own are added.")
  String classPath = "";

  /** Lockstep's entries, and then the user's. */
  List<Path> all() {
    return Stream.concat(ClassPath.ofLoader(Main.class.getClassLoader()).stream(), own().stream())
        .toList();
  }

  ClassLoader loader() {
    URL[] entries = own().stream().map(UserClasses::url).toArray(URL[]::new);
    return new URLClassLoader(entries, Main.class.getClassLoader());
  }

  private List<Path> own() {
    for (String entry : classPath.split(File.pathSeparator, -1)) {
      boolean found = entry.isEmpty() || !ClassPath.parse(entry).isEmpty();
      Require.that(found, "--class-path: there is nothing at " + entry);
    }
    return ClassPath.parse(classPath);
  }

  private static URL url(Path entry) {
    try {
      return entry.toUri().toURL();
    } catch (MalformedURLException e) {
      throw new BadInputException("--class-path: cannot use " + entry, e);
    }
  }
}
