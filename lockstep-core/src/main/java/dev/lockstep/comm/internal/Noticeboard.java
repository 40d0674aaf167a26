package dev.lockstep.comm.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.Meeting;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The place where rank 0 posts its invitation, and the others look for it. */
interface Noticeboard extends AutoCloseable {
  static Noticeboard of(Placement placement, Duration deadline) {
    if (placement.meeting() instanceof Meeting.InFile place) {
      return new InFile(place.file(), placement.rank() == 0);
    } else if (placement.meeting() instanceof Meeting.Relayed relay) {
      return new Relayed(relay);
    } else if (placement.meeting() instanceof Meeting.InStore place) {
      return new InStore(
          Store.connect(place.store().host(), place.store().port(), deadline),
          "lockstep/" + placement.jobId());
    }
    Meeting.At at = (Meeting.At) placement.meeting();
    return () -> Optional.of(new Invitation(List.of(at.host()), at.port(), ""));
  }

  Optional<Invitation> read();

  default void post(Invitation invitation) {}

  @Override
  default void close() {}

  /** A file that every rank sees, or that the launcher copies to every host. */
  record InFile(Path file, boolean owned) implements Noticeboard {
    @Override
    public Optional<Invitation> read() {
      try {
        return Invitation.parse(Files.readString(file));
      } catch (IOException e) {
        // Listing the folder makes NFS forget that the file was missing.
        String[] unused = folder().toFile().list();
        return Optional.empty();
      }
    }

    @Override
    public void post(Invitation invitation) {
      Disk.createFolder(folder());
      Token.publish(file, invitation.toJson());
    }

    @Override
    public void close() {
      if (owned) {
        Disk.deleteFolder(file);
      }
    }

    private Path folder() {
      return requireNonNull(file.toAbsolutePath().getParent());
    }
  }

  /** The launcher's own channel. */
  record Relayed(Meeting.Relayed relay) implements Noticeboard {
    @Override
    public Optional<Invitation> read() {
      return Invitation.parse(relay.read().get());
    }

    @Override
    public void post(Invitation invitation) {
      relay.post().accept(invitation.toJson());
    }
  }

  /** A key in the store of torchrun's agent. */
  record InStore(Store store, String key) implements Noticeboard {
    @Override
    public Optional<Invitation> read() {
      return Invitation.parse(store.get(key));
    }

    @Override
    public void post(Invitation invitation) {
      store.set(key, invitation.toJson());
    }

    @Override
    public void close() {
      store.close();
    }
  }
}
