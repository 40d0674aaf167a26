package dev.lockstep.comm.internal.rendezvous;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * What ranks prove to each other when they meet. The token is the launcher's or the user's; else
 * the ticket in a rendezvous file, which only its owner can read; else one that rank 0 leaves in
 * the run folder. Ranks that can have none of these prove only that they know which job this is.
 */
final class RendezvousTokens implements AutoCloseable {
  static final String ADVICE =
      "All ranks need the same secret in " + Token.VARIABLE + ", or else the same --out";

  /** The types of file system that other hosts do not see, unless this one exports it. */
  private static final Set<String> LOCAL =
      Set.of("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay");

  private final Placement placement;
  private final Path folder;
  private final @Nullable Token given;

  /** Null unless the token is to be in the run folder. */
  private final @Nullable Path file;

  private volatile @Nullable Token made;

  /** {@code folder} is the run folder, or the empty path if the job has none. */
  RendezvousTokens(Placement placement, Variables variables, Path folder) {
    this.placement = placement;
    this.folder = folder;
    RendezvousPoint rendezvous = placement.rendezvous();
    given =
        rendezvous instanceof RendezvousPoint.Relayed relay
            ? relay.token()
            : variables.token().orElse(null);
    // Hosts may have different names for rank 0, but not different ports.
    String job =
        placement.jobId() + (rendezvous instanceof RendezvousPoint.At at ? ":" + at.port() : "");
    file =
        given != null || rendezvous instanceof RendezvousPoint.InFile || folder.toString().isEmpty()
            ? null
            : folder.resolve(".lockstep-token-" + Integer.toHexString(job.hashCode()));
  }

  /** For rank 0, once it has its port and before it answers anybody. */
  void make() {
    if (file != null) {
      Token token = Token.random();
      try {
        Disk.createFolder(folder);
        Token.publish(file, token.secret());
        made = token;
      } catch (LockstepException e) {
        LoggerFactory.getLogger(RendezvousTokens.class).debug("the folder can hold no token", e);
      }
    }
  }

  /** Those that count on this link, at the rendezvous with this ticket. */
  List<Token> on(Link link, String ticket) {
    String job = placement.jobId() + ticket;
    if (given != null) {
      return List.of(given.derive(job));
    } else if (placement.rendezvous() instanceof RendezvousPoint.InFile) {
      return List.of(Token.of(ticket, placement.rendezvous().toString()).derive(job));
    }
    List<Token> tokens = new ArrayList<>();
    inFolder().ifPresent(token -> tokens.add(token.derive(job)));
    if (tokens.isEmpty() || (!link.isWithinHost() && isFolderLocal())) {
      tokens.add(withoutSecret(ticket));
    }
    return tokens;
  }

  /** What stands in where there is no token. */
  Token withoutSecret(String ticket) {
    return Token.NONE.derive(
        placement.jobId() + ticket + (file == null ? "" : folder.normalize().toString()));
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

  private boolean isFolderLocal() {
    try {
      return LOCAL.contains(Files.getFileStore(folder).type());
    } catch (IOException e) {
      return false;
    }
  }
}
