package dev.lockstep.cluster.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** This host's name and network addresses. */
public final class Addresses {
  private static final Comparator<InetAddress> IPV4_FIRST =
      Comparator.comparing(address -> address instanceof Inet6Address);

  private Addresses() {}

  /** Asks no name server on Linux, where one that does not answer would cost seconds. */
  public static String hostName() {
    String name = Cores.read(Path.of("/proc/sys/kernel/hostname"));
    try {
      return name.isEmpty() ? InetAddress.getLocalHost().getHostName() : name;
    } catch (UnknownHostException e) {
      return "localhost";
    }
  }

  /** Those that another host might reach, IPv4 first. */
  public static List<InetAddress> outward() {
    return interfaces()
        .flatMap(Addresses::of)
        .filter(address -> !address.isLoopbackAddress())
        .sorted(IPV4_FIRST)
        .toList();
  }

  public static boolean isOwn(InetAddress address) {
    return address.isLoopbackAddress() || outward().contains(address);
  }

  public static boolean isThisHost(String name) {
    return name.equalsIgnoreCase(hostName()) || resolve(name).stream().anyMatch(Addresses::isOwn);
  }

  /** Empty if the name is unknown, as a new container's may be for a while. */
  public static List<InetAddress> resolve(String name) {
    try {
      return List.of(InetAddress.getAllByName(name));
    } catch (UnknownHostException e) {
      return List.of();
    }
  }

  /** The first of some interfaces or addresses, separated by commas, that this host has. */
  public static InetAddress choose(String choices) {
    List<String> names = List.of(choices.split("\\s*,\\s*", -1));
    Stream<InetAddress> ofInterfaces =
        names.stream()
            .flatMap(name -> interfaces().filter(each -> each.getName().equals(name)))
            .flatMap(Addresses::of);
    Stream<InetAddress> own =
        names.stream().flatMap(name -> resolve(name).stream()).filter(Addresses::isOwn);
    Optional<InetAddress> found = ofInterfaces.min(IPV4_FIRST).or(own::findFirst);
    if (found.isEmpty()) {
      String all = Spelling.list(interfaces().map(NetworkInterface::getName).toList());
      String here = hostName() + ", which has " + all;
      throw new BadInputException(
          Spelling.quote(choices) + " is no interface or address of " + here);
    }
    return found.get();
  }

  private static Stream<InetAddress> of(NetworkInterface device) {
    return device
        .inetAddresses()
        .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()));
  }

  private static Stream<NetworkInterface> interfaces() {
    try {
      return NetworkInterface.networkInterfaces();
    } catch (SocketException e) {
      return Stream.empty();
    }
  }
}
