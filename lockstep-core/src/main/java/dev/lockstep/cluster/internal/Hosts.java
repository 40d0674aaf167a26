package dev.lockstep.cluster.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Share;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Lists of hosts, as flags, host files, discovery scripts and OAR give them. */
public final class Hosts {
  private static final int MOST_BYTES = 1 << 20;
  private static final Pattern ENTRY =
      Pattern.compile(
          "((?:\\w[\\w.-]*@)?(?:\\w[\\w.-]*|\\[[\\w:.%]+\\]))(?:(?: ?: ?| slots ?= ?| )(\\d{1,9}))?(?: max[-_]slots ?= ?\\d+)?");

  /**
   * One host.
   *
   * @param name may start with {@code user@}
   * @param slots how many ranks it takes, or 0 if that was not said
   */
  public record Host(String name, int slots) {
    /** The name without the user or an IPv6 address's brackets. */
    public String bareName() {
      return name.substring(name.indexOf('@') + 1).replaceAll("[\\[\\]]", "");
    }
  }

  private Hosts() {}

  /**
   * Reads entries such as {@code a}, {@code a:2} or {@code a slots=2}, between commas or line ends.
   * A host that is named again gets more slots.
   */
  public static List<Host> parse(String text) {
    Map<String, Host> hosts = new LinkedHashMap<>();
    for (String line : text.replace("\uFEFF", "").replaceAll("#.*", "").split("[,\\r\\n]", -1)) {
      String entry = line.replaceAll("\\h+", " ").strip();
      if (entry.isEmpty()) {
        continue;
      }
      Matcher parts = ENTRY.matcher(entry);
      Require.that(
          parts.matches(), Spelling.quote(entry) + " is not a host, such as node01 or node01:2");
      String name = parts.group(1);
      int slots = 0;
      if (parts.group(2) != null) {
        slots = Require.positive("the slots of " + name, Integer.parseInt(parts.group(2)));
      }
      requireFew(slots);
      Host before = hosts.get(name);
      int all = before == null ? slots : Math.max(1, before.slots()) + Math.max(1, slots);
      hosts.put(name, new Host(name, all));
    }
    return List.copyOf(hosts.values());
  }

  public static List<Host> read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MOST_BYTES + 1);
      Require.that(bytes.length <= MOST_BYTES, "a host file has at most " + MOST_BYTES + " bytes");
      boolean wide = bytes.length > 1 && (bytes[0] & 0xfe) == 0xfe;
      List<Host> hosts =
          parse(new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8));
      Require.that(!hosts.isEmpty(), "it names no host");
      return hosts;
    } catch (BadInputException e) {
      throw new BadInputException(file + ": " + e.getMessage(), e);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  /** The hosts of an OAR job, if this is one. Its file has a line per core, not per process. */
  public static List<Host> ofOar(Variables variables) {
    return Stream.of("OAR_NODEFILE", "OAR_NODE_FILE", "OAR_FILE_NODES")
        .filter(variables::has)
        .limit(1)
        .flatMap(name -> variables.read(name, file -> read(Path.of(file))).stream())
        .map(host -> new Host(host.name(), 0))
        .toList();
  }

  /**
   * Gives each host its number of ranks, and leaves out those that get none. Hosts with slots fill
   * up in order, and those without share the rest evenly.
   *
   * @param procs the most ranks in all, or 0 for every slot and one on each host without slots
   */
  public static List<Host> fill(List<Host> hosts, int procs) {
    int open = (int) hosts.stream().filter(host -> host.slots() == 0).count();
    long fixed = hosts.stream().mapToLong(Host::slots).sum();
    long left = procs > 0 ? procs : fixed + open;
    requireFew(left);
    long shared = Math.max(0, left - fixed);
    List<Host> filled = new ArrayList<>();
    int seen = 0;
    for (Host host : hosts) {
      long ranks =
          Math.min(left, host.slots() > 0 ? host.slots() : Share.of(shared, seen++, open).length());
      left -= ranks;
      if (ranks > 0) {
        filled.add(new Host(host.name(), (int) ranks));
      }
    }
    return filled;
  }

  public static int ranks(List<Host> filled) {
    return filled.stream().mapToInt(Host::slots).sum();
  }

  private static void requireFew(long ranks) {
    Require.that(
        ranks <= Placement.MOST_RANKS,
        ranks + " processes were asked for, and the limit is " + Placement.MOST_RANKS);
  }
}
