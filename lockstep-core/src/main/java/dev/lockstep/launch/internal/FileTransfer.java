package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.launch.internal.agent.Frame;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** A program's files on one host: sends what the host lacks, and knows where each lies there. */
final class FileTransfer implements Program.Paths {
  private static final int FILES_PER_OFFER = 500;

  final AgentConnection agent;
  private final Program program;
  private final Set<Path> sharedOutputs = new HashSet<>();
  private final Path folder = Path.of("").toAbsolutePath();
  private final boolean worksInMirror;

  /** Returns once the host has the class path and the inputs. */
  FileTransfer(AgentConnection agent, Program program, Consumer<Notice> notes) {
    this.agent = agent;
    this.program = program;
    if (agent.local) {
      worksInMirror = false;
      return;
    }
    provide(program.classPath(), file -> true, notes);
    provide(program.inputs(), file -> true, notes);
    List<String> needed = new ArrayList<>(List.of(absolute(folder).toString()));
    program.inputs().stream()
        .filter(path -> !path.isAbsolute())
        .forEach(path -> needed.add(absolute(path).toString()));
    worksInMirror = agent.ask(Frame.of(Frame.Type.EXISTS, needed)).size() < needed.size();
  }

  @Override
  public String of(Path path) {
    if (agent.local) {
      return path.toString();
    }
    Path whole = absolute(path);
    return (sharedOutputs.stream().anyMatch(whole::startsWith) ? "" : agent.mirror()) + whole;
  }

  /** The ranks' working directory: the launcher's, if the host has it and the inputs in it. */
  String workingFolder() {
    return (worksInMirror ? agent.mirror() : "") + folder;
  }

  /**
   * For rank 0's host. Outputs that it does not share with us go there now, and come back as they
   * change.
   */
  void prepareOutputs(Consumer<Notice> notes) {
    if (agent.local) {
      return;
    }
    program.outputs().stream()
        .map(FileTransfer::absolute)
        .filter(this::isShared)
        .forEach(sharedOutputs::add);
    returnOutputs(notes);
  }

  /** For the host of a rank that has become rank 0, and that keeps the paths that it was given. */
  void returnOutputs(Consumer<Notice> notes) {
    if (agent.local) {
      return;
    }
    List<Path> returned =
        new ArrayList<>(program.outputs().stream().map(FileTransfer::absolute).toList());
    returned.removeAll(sharedOutputs);
    provide(returned, FileTransfer::isNeitherHiddenNorLog, notes);
    if (worksInMirror) {
      returned.add(folder);
    }
    agent.returned.expectIn(returned);
    agent.ask(Frame.of(Frame.Type.RETURN, returned.stream().map(Path::toString).toList()));
  }

  /** Returns once all that rank 0 wrote is here. */
  void collectOutputs() {
    if (!agent.local) {
      agent.ask(Frame.of(Frame.Type.FLUSH));
    }
  }

  /** For a host that has rank 0 no more. */
  void stopReturning() {
    if (!agent.local && !agent.isLost()) {
      collectOutputs();
      agent.ask(Frame.of(Frame.Type.RETURN));
    }
  }

  private boolean isShared(Path output) {
    Disk.createFolder(output);
    Path probe;
    try {
      probe = Disk.draftsIn(output);
    } catch (IOException e) {
      throw Disk.cannotWrite(output, e);
    }
    try {
      return !agent.ask(Frame.of(Frame.Type.EXISTS, probe)).isEmpty();
    } finally {
      Disk.deleteFolder(probe);
    }
  }

  /** {@code wanted} gets each file's path within its root. */
  private void provide(List<Path> roots, Predicate<Path> wanted, Consumer<Notice> notes) {
    Map<String, Path> files = new LinkedHashMap<>();
    for (Path root : roots) {
      try (Stream<Path> found = Files.walk(root, java.nio.file.FileVisitOption.FOLLOW_LINKS)) {
        found
            .filter(file -> Files.isRegularFile(file) && wanted.test(root.relativize(file)))
            .forEach(file -> files.put(absolute(file).toString(), file));
      } catch (IOException e) {
        throw Disk.cannotRead(root, e);
      } catch (UncheckedIOException e) {
        throw Disk.cannotRead(root, requireNonNull(e.getCause()));
      }
    }
    List<Path> all = List.copyOf(files.values());
    List<Path> lacking = new ArrayList<>();
    for (int first = 0; first < all.size(); first += FILES_PER_OFFER) {
      List<Path> some = all.subList(first, Math.min(all.size(), first + FILES_PER_OFFER));
      List<String> offer = some.stream().flatMap(file -> describe(file).stream()).toList();
      for (String name : agent.ask(Frame.of(Frame.Type.OFFER, offer))) {
        lacking.add(requireNonNull(files.get(name)));
      }
    }
    if (!lacking.isEmpty()) {
      double megabytes = lacking.stream().mapToLong(file -> file.toFile().length()).sum() / 1e6;
      String size = String.format(Locale.ROOT, " (%.1f MB)", megabytes);
      String what = Spelling.count(lacking.size(), "file") + size;
      notes.accept(Notice.info("sending " + what + " to " + agent.host.name()));
      lacking.forEach(this::send);
    }
  }

  private void send(Path file) {
    List<String> about = describe(file);
    try (InputStream in = Files.newInputStream(file)) {
      for (byte[] piece = in.readNBytes(Frame.PIECE_BYTES);
          piece.length > 0 && !agent.isLost();
          piece = in.readNBytes(Frame.PIECE_BYTES)) {
        agent.send(Frame.of(Frame.Type.PIECE).with(piece));
      }
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    agent.send(Frame.of(Frame.Type.FILE, about.get(0), about.get(3)));
  }

  /** See {@link Frame.Type#OFFER}. The key changes whenever the file does. */
  private static List<String> describe(Path file) {
    byte[] identity = (Addresses.hostName() + Disk.identity(file)).getBytes(StandardCharsets.UTF_8);
    String key = UUID.nameUUIDFromBytes(identity).toString();
    String size = Long.toString(file.toFile().length());
    String time = Long.toString(file.toFile().lastModified());
    return List.of(absolute(file).toString(), size, time, key);
  }

  private static boolean isNeitherHiddenNorLog(Path file) {
    return StreamSupport.stream(file.spliterator(), false)
        .map(Path::toString)
        .noneMatch(part -> part.startsWith(".") || part.equals("logs"));
  }

  private static Path absolute(Path path) {
    return path.toAbsolutePath().normalize();
  }
}
