package dev.lockstep.comm.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Meeting;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Token;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What ranks prove to each other when they meet. The token is the launcher's or the user's; else
 * the ticket in a meeting file, which only its owner can read; else one that rank 0 leaves in the
 * run folder. Nothing shows rank 0 whether other hosts see that folder, and a caller's word is
 * worth nothing, so that token is asked of all. Only ranks that have no folder to write to prove no
 * more than that they know which job this is.
 */
final class MeetingTokens implements AutoCloseable {
  static final String ADVICE =
      "All ranks need the same secret in "
          + Token.VARIABLE
          + ", or else one --out that all hosts share";

  private final Placement placement;
  private final Path folder;
  private final @Nullable Token given;

  /** Null unless the token is to be in the run folder. */
  private final @Nullable Path file;

  private volatile @Nullable Token made;

  /** {@code folder} is the run folder, or the empty path if the job has none. */
  MeetingTokens(Placement placement, Variables variables, Path folder) {
    this.placement = placement;
    this.folder = folder;
    Meeting meeting = placement.meeting();
    given =
        meeting instanceof Meeting.Relayed relay ? relay.token() : variables.token().orElse(null);
    // Hosts may have different names for rank 0, but not different ports.
    String job = placement.jobId() + (meeting instanceof Meeting.At at ? ":" + at.port() : "");
    file =
        given != null || meeting instanceof Meeting.InFile || folder.toString().isEmpty()
            ? null
            : folder.resolve(".lockstep-token-" + Integer.toHexString(job.hashCode()));
  }

  /** For rank 0, once it has its port and before it answers anybody. */
  void make() {
    if (isInFolder()) {
      Token token = Token.random();
      Disk.createFolder(folder);
      Token.publish(requireNonNull(file), token.secret());
      made = token;
    }
  }

  /** The one to prove at the meeting with this ticket. */
  Token at(String ticket) {
    String job = placement.jobId() + ticket;
    if (given != null) {
      return given.derive(job);
    } else if (placement.meeting() instanceof Meeting.InFile) {
      return Token.of(ticket, placement.meeting().toString()).derive(job);
    }
    // A rank that should see a token, and does not, believes nobody.
    return inFolder().orElseGet(() -> isInFolder() ? Token.random() : Token.NONE).derive(job);
  }

  /** For rank 0: whether anybody could join. */
  boolean isAbsent() {
    return given == null && made == null && !(placement.meeting() instanceof Meeting.InFile);
  }

  @Override
  public void close() {
    if (file != null && made != null) {
      Disk.deleteFolder(file);
    }
  }

  private Optional<Token> inFolder() {
    if (file == null || placement.rank() == 0) {
      return Optional.ofNullable(made);
    }
    // Listing the folder makes NFS forget that the file was missing.
    String[] unused = folder.toFile().list();
    try {
      return Optional.of(Token.read(file));
    } catch (LockstepException unseen) {
      return Optional.empty();
    }
  }

  private boolean isInFolder() {
    if (file == null) {
      return false;
    }
    Path existing = folder.toAbsolutePath();
    while (!Files.exists(existing)) {
      existing = requireNonNull(existing.getParent());
    }
    return Files.isDirectory(existing) && Files.isWritable(existing);
  }
}
