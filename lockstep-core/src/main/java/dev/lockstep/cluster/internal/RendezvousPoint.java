package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How the ranks find rank 0. */
public sealed interface RendezvousPoint {
  /** There is nobody to meet. */
  record None() implements RendezvousPoint {}

  /** Rank 0 listens at an address that all know. */
  record At(String host, int port) implements RendezvousPoint {
    private static final Pattern ADDRESS =
        Pattern.compile("(?:\\[([\\w:.%]+)\\]|([\\w.-]+)):(\\d{1,5})");

    public At {
      Require.that(port >= 1 && port <= 65_535, port + " is not a port from 1 to 65535");
    }

    public static At parse(String text) {
      Matcher parts = ADDRESS.matcher(text);
      Require.that(parts.matches(), Spelling.quote(text) + " is not of the form HOST:PORT");
      return new At(parts.group(parts.group(1) != null ? 1 : 2), Integer.parseInt(parts.group(3)));
    }

    @Override
    public String toString() {
      return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
  }

  /** Rank 0 listens on a free port, and writes its address to a file. */
  record InFile(Path file) implements RendezvousPoint {
    @Override
    public String toString() {
      return "the file " + file;
    }
  }

  /**
   * Rank 0 listens on a free port, and the launcher passes its address on. It is empty until then.
   * Every rank polls {@code read}, which may throw to call the meeting off.
   */
  record Relayed(String by, Token token, Consumer<String> post, Supplier<String> read)
      implements RendezvousPoint {
    @Override
    public String toString() {
      return "the address that " + by + " passes on";
    }
  }

  /** Rank 0 listens on a free port, and leaves its address in the store of torchrun's agent. */
  record InStore(At store) implements RendezvousPoint {
    @Override
    public String toString() {
      return "torchrun's store at " + store;
    }
  }
}
