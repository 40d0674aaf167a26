package dev.lockstep.comm.internal.rendezvous;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.comm.internal.transport.Store;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The place where rank 0 posts its address, and the others look for it. */
public interface RendezvousDirectory extends AutoCloseable {
  static RendezvousDirectory of(Placement placement, Duration deadline) {
    if (placement.meeting() instanceof RendezvousPoint.InFile place) {
      return new InFile(place.file(), placement.rank() == 0);
    } else if (placement.meeting() instanceof RendezvousPoint.Relayed relay) {
      return new Relayed(relay);
    } else if (placement.meeting() instanceof RendezvousPoint.InStore place) {
      return new InStore(
          new Store(place.store().host(), place.store().port(), -1, deadline),
          "lockstep/" + placement.jobId());
    }
    RendezvousPoint.At at = (RendezvousPoint.At) placement.meeting();
    return () -> Optional.of(new RendezvousAddress(List.of(at.host()), at.port(), ""));
  }

  Optional<RendezvousAddress> read();

  default void post(RendezvousAddress address) {}

  @Override
  default void close() {}

  /** A file that every rank sees, or that the launcher copies to every host. */
  record InFile(Path file, boolean owned) implements RendezvousDirectory {
    @Override
    public Optional<RendezvousAddress> read() {
      try {
        return RendezvousAddress.parse(Files.readString(file));
      } catch (IOException e) {
        // Listing the folder makes NFS forget that the file was missing.
        String[] unused = folder().toFile().list();
        return Optional.empty();
      }
    }

    @Override
    public void post(RendezvousAddress address) {
      Disk.createFolder(folder());
      Token.publish(file, address.toJson());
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
  record Relayed(RendezvousPoint.Relayed relay) implements RendezvousDirectory {
    @Override
    public Optional<RendezvousAddress> read() {
      return RendezvousAddress.parse(relay.read().get());
    }

    @Override
    public void post(RendezvousAddress address) {
      relay.post().accept(address.toJson());
    }
  }

  /** A key in the store of torchrun's agent. */
  record InStore(Store store, String key) implements RendezvousDirectory {
    @Override
    public Optional<RendezvousAddress> read() {
      return RendezvousAddress.parse(store.get(key));
    }

    @Override
    public void post(RendezvousAddress address) {
      store.set(key, address.toJson());
    }

    @Override
    public void close() {
      store.close();
    }
  }
}
