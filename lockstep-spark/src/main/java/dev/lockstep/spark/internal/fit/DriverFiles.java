package dev.lockstep.spark.internal.fit;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Disk;
import dev.lockstep.spark.internal.ranks.DriverEndpoint;
import dev.lockstep.spark.internal.saved.FolderTransfer;
import dev.lockstep.spark.internal.saved.HadoopPath;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The driver's files for one fit: what the model reads, the checkpoints, and the trained model.
 * Ranks fetch and deposit them over a {@link DriverEndpoint}, so they need no shared disk and no
 * credentials.
 */
final class DriverFiles implements DriverEndpoint.Service {
  static final String INPUTS = "inputs";
  static final String CHECKPOINTS = "checkpoints";
  static final String MODEL = "model";

  /** The copy of {@code model.init}, which only the driver reads. */
  static final String INITIAL = "initial";

  /** Copies of pretrained encoders that are not on its own disk, which only the driver reads. */
  static final String ENCODERS = "encoders";

  private final Path folder;
  private @Nullable HadoopPath mirror;

  DriverFiles(Path folder) {
    this.folder = folder;
    Stream.of(INPUTS, CHECKPOINTS).map(folder::resolve).forEach(Disk::createFolder);
  }

  /** For a rank: copies one of the driver's folders. */
  static void fetch(DriverEndpoint.Address driver, String part, Path into) {
    try (Link link = driver.call(Link.message("fetch").put("part", part))) {
      FolderTransfer.receive(link, into);
    } catch (IOException e) {
      throw new LockstepException("cannot fetch the " + part + " from " + driver + ": " + e, e);
    }
  }

  /**
   * For a rank: hands over the model, or a checkpoint, each in a folder of its name, and says which
   * checkpoints to keep.
   */
  static void deposit(DriverEndpoint.Address driver, Path from, List<Path> kept) {
    String name = String.valueOf(from.getFileName());
    ObjectNode request = Link.message("deposit").put("name", name);
    ArrayNode names = request.putArray("kept");
    kept.forEach(checkpoint -> names.add(String.valueOf(checkpoint.getFileName())));
    try (Link link = driver.call(request)) {
      FolderTransfer.send(link, from);
      JsonNode answer = link.receive(FolderTransfer.PATIENCE);
      if (answer.has("error")) {
        throw new LockstepException("the driver " + answer.path("error").asText());
      }
    } catch (IOException e) {
      throw new LockstepException("cannot send " + name + " to " + driver + ": " + e, e);
    }
  }

  Path part(String name) {
    return folder.resolve(name);
  }

  /**
   * Starts from the checkpoints in {@code storage}, and keeps it up to date. Returns their number.
   */
  synchronized int mirrorIn(HadoopPath storage) {
    mirror = storage;
    storage.recover();
    List<String> names = storage.names().stream().filter(CheckpointFolder::isName).toList();
    names.forEach(name -> storage.child(name).download(part(CHECKPOINTS).resolve(name)));
    return names.size();
  }

  @Override
  public void serve(Link link, JsonNode request) throws IOException {
    String name = request.path("name").asText();
    if (Link.typeOf(request).equals("fetch")) {
      boolean inputs = request.path("part").asText().equals(INPUTS);
      synchronized (this) {
        FolderTransfer.send(link, part(inputs ? INPUTS : CHECKPOINTS));
      }
    } else if (name.equals(MODEL) || CheckpointFolder.isName(name)) {
      Path draft = folder.resolve("draft-" + UUID.randomUUID());
      try {
        FolderTransfer.receive(link, draft);
        keep(name, draft, request.path("kept").valueStream().map(JsonNode::asText).toList());
        link.send(Link.message("kept"));
      } catch (IOException | RuntimeException e) {
        link.send(
            Link.message("refused").put("error", "cannot store " + name + ": " + e.getMessage()));
      } finally {
        Disk.deleteFolder(draft);
      }
    }
  }

  private synchronized void keep(String name, Path draft, List<String> kept) throws IOException {
    Path target = name.equals(MODEL) ? part(MODEL) : part(CHECKPOINTS).resolve(name);
    Disk.deleteFolder(target);
    Files.move(draft, target);
    if (name.equals(MODEL)) {
      return;
    }
    HadoopPath storage = mirror;
    if (storage != null) {
      storage.child(name).publish(target);
    }
    for (Path checkpoint : CheckpointFolder.checkpointsIn(part(CHECKPOINTS))) {
      String old = String.valueOf(checkpoint.getFileName());
      if (!kept.contains(old)) {
        Disk.deleteFolder(checkpoint);
        if (storage != null) {
          storage.child(old).delete();
        }
      }
    }
  }
}
