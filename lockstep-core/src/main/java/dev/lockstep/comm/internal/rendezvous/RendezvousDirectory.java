package dev.lockstep.comm.internal.rendezvous;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.comm.internal.transport.TorchrunStore;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The place where rank 0 posts its address, and the others look for it. */
record RendezvousDirectory(
    Supplier<Optional<Address>> reading, Consumer<String> posting, Runnable closing)
    implements AutoCloseable {
  /**
   * Where rank 0 listens.
   *
   * @param hosts names and addresses, of which any one may do
   * @param ticket tells this rendezvous from an earlier one, whose address may still lie about. In
   *     a file, it is also the secret that ranks prove
   */
  record Address(List<String> hosts, int port, String ticket) {}

  static RendezvousDirectory of(Placement placement, Duration deadline) {
    if (placement.rendezvous() instanceof RendezvousPoint.InFile place) {
      return inFile(place.file(), placement.rank() == 0);
    } else if (placement.rendezvous() instanceof RendezvousPoint.Relayed relay) {
      return new RendezvousDirectory(() -> parse(relay.read().get()), relay.post(), () -> {});
    } else if (placement.rendezvous() instanceof RendezvousPoint.InStore place) {
      TorchrunStore store = new TorchrunStore(place.store().host(), place.store().port(), deadline);
      String key = "lockstep/" + placement.jobId();
      return new RendezvousDirectory(
          () -> parse(store.get(key)), text -> store.set(key, text), store::close);
    }
    RendezvousPoint.At at = (RendezvousPoint.At) placement.rendezvous();
    Address known = new Address(List.of(at.host()), at.port(), "");
    return new RendezvousDirectory(() -> Optional.of(known), text -> {}, () -> {});
  }

  void post(Address address) {
    posting.accept(Json.MAPPER.valueToTree(address).toString());
  }

  @Override
  public void close() {
    closing.run();
  }

  /** A file that every rank sees, or that the launcher copies to every host. */
  private static RendezvousDirectory inFile(Path file, boolean owned) {
    Path folder = requireNonNull(file.toAbsolutePath().getParent());
    return new RendezvousDirectory(
        () -> read(file, folder),
        text -> {
          Disk.createFolder(folder);
          Token.publish(file, text);
        },
        owned ? () -> Disk.deleteFolder(file) : () -> {});
  }

  private static Optional<Address> read(Path file, Path folder) {
    try {
      return parse(Files.readString(file));
    } catch (IOException e) {
      // Listing the folder makes NFS forget that the file was missing.
      String[] unused = folder.toFile().list();
      return Optional.empty();
    }
  }

  private static Optional<Address> parse(String text) {
    try {
      return text.isEmpty()
          ? Optional.empty()
          : Optional.of(Json.MAPPER.readValue(text, Address.class));
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }
}
