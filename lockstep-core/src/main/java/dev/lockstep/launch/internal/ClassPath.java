package dev.lockstep.launch.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.module.ModuleFinder;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Turns what this JVM loads its classes from into files and folders that another JVM can. */
public final class ClassPath {
  /** A jar or folder inside a jar, as in Spring Boot's: the outer file, and the entry's name. */
  private static final Pattern NESTED =
      Pattern.compile("jar:(?:file|nested):(.+?)(?:!/|/!)(.*?)/?(?:!/)?");

  private static final String MANIFEST = "META-INF/MANIFEST.MF";

  private ClassPath() {}

  /**
   * What the ranks need to load {@code origin} and Lockstep. Nested jars go into {@code folder}.
   */
  public static List<Path> of(Class<?> origin, Path folder) {
    Set<Path> entries = new LinkedHashSet<>();
    Set<Path> outerJars = new HashSet<>();
    for (String root : roots(origin)) {
      Matcher nested = NESTED.matcher(root);
      if (root.startsWith("file:")) {
        entries.add(fileOf(root));
      } else if (nested.matches() && nested.group(2).isEmpty()) {
        entries.add(fileOf("file:" + nested.group(1)));
      } else if (nested.matches()) {
        Path outer = fileOf("file:" + nested.group(1));
        String name = URLDecoder.decode(nested.group(2).replace("+", "%2B"), UTF_8);
        Path copy = inside(folder.resolve(Integer.toHexString(outer.hashCode())), name);
        outerJars.add(outer);
        if (entries.add(copy)) {
          unpack(outer, name, copy);
        }
      }
    }
    Stream.concat(parse(System.getProperty("java.class.path")).stream(), modulePath())
        .map(entry -> entry.toAbsolutePath().normalize())
        .forEach(entries::add);
    // An outer jar is large, and its own classes only start it.
    entries.removeIf(entry -> outerJars.contains(entry) || !Files.exists(entry));
    return List.copyOf(entries);
  }

  /** The entries that exist of a class path such as {@code app.jar:lib/*}. */
  public static List<Path> parse(String text) {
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
  public static List<Path> ofLoader(ClassLoader innermost) {
    List<Path> entries = new ArrayList<>();
    for (ClassLoader loader = innermost; loader != null; loader = loader.getParent()) {
      if (loader instanceof URLClassLoader urls) {
        Arrays.stream(urls.getURLs())
            .filter(url -> url.getProtocol().equals("file"))
            .map(url -> fileOf(url.toString()))
            .filter(Files::exists)
            .forEach(entries::add);
      }
    }
    entries.addAll(parse(System.getProperty("java.class.path")));
    return entries.stream().distinct().toList();
  }

  /** Fails here and now, rather than in every rank, unless those entries have both. */
  public static void check(List<Path> entries, Class<?> origin) {
    try (URLClassLoader loader = new URLClassLoader(urls(entries), null)) {
      for (Class<?> needed : List.of(origin.getNestHost(), RankMain.class)) {
        Require.that(
            loader.getResource(needed.getName().replace('.', '/') + ".class") != null,
            "the ranks could not load "
                + needed.getName()
                + ", which is in no jar or folder of their class path. Set classPath(...) on the builder to the jars and folders of your program, of Lockstep and of their libraries.");
      }
    } catch (IOException e) {
      throw new LockstepException("cannot read the ranks' class path: " + e, e);
    }
  }

  /** The URLs that the loaders name. Of a loader that names none, the places of its manifests. */
  private static Set<String> roots(Class<?> origin) {
    Set<String> roots = new LinkedHashSet<>();
    for (Class<?> type : List.of(origin, RankMain.class)) {
      for (ClassLoader loader = type.getClassLoader();
          loader != null && !loader.equals(ClassLoader.getSystemClassLoader());
          loader = loader.getParent()) {
        if (loader instanceof URLClassLoader listed) {
          Arrays.stream(listed.getURLs()).map(URL::toString).forEach(roots::add);
        } else {
          String own = type.getNestHost().getName().replace('.', '/') + ".class";
          for (String name : List.of(own, MANIFEST)) {
            loader
                .resources(name)
                .map(URL::toString)
                .filter(url -> url.endsWith(name))
                .forEach(url -> roots.add(url.substring(0, url.length() - name.length())));
          }
        }
      }
    }
    return roots;
  }

  /** An entry is a module, or a folder of them. */
  private static Stream<Path> modulePath() {
    Path[] entries = parse(System.getProperty("jdk.module.path", "")).toArray(Path[]::new);
    return ModuleFinder.of(entries).findAll().stream()
        .flatMap(module -> module.location().stream())
        .map(Path::of)
        .sorted();
  }

  private static void unpack(Path outer, String name, Path into) {
    try (ZipFile jar = new ZipFile(outer.toFile())) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        if (!entry.isDirectory() && (entry.getName() + "/").startsWith(name + "/")) {
          Path file = inside(into, entry.getName().substring(name.length()));
          Files.createDirectories(file.resolveSibling(""));
          try (InputStream in = jar.getInputStream(entry)) {
            Files.copy(in, file);
          }
        }
      }
    } catch (IOException e) {
      throw new LockstepException(
          "cannot unpack " + name + " from " + outer + " into " + into + ": " + e, e);
    }
  }

  private static Path inside(Path folder, String name) {
    Path file = Path.of(folder.toString(), name).normalize();
    Require.that(
        file.startsWith(folder.normalize()),
        "a jar has the entry " + Spelling.quote(name) + ", which leads out of it");
    return file;
  }

  private static Path fileOf(String url) {
    return Path.of(URI.create(url.replace(" ", "%20"))).normalize();
  }

  private static URL[] urls(List<Path> entries) throws IOException {
    URL[] urls = new URL[entries.size()];
    for (int i = 0; i < urls.length; i++) {
      urls[i] = entries.get(i).toUri().toURL();
    }
    return urls;
  }
}
