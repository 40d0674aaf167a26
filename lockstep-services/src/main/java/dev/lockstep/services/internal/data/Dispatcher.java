package dev.lockstep.services.internal.data;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.services.internal.rpc.Calls;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/**
 * Tells readers which workers they have, and hands out the splits of shared streams. Every call may
 * be repeated.
 */
final class Dispatcher implements Calls {
  static final String CLAIM = "claim";
  static final String LEAVE = "leave";
  static final long NONE_LEFT = -1;
  static final long NOT_YET = -2;

  /** Far more than are ever under way, so that those of a reader that was killed go in the end. */
  private static final int MOST_PASSES = 1024;

  /** Far more than a reader has under way. */
  private static final int REMEMBERED_TURNS = 4096;

  /** All readers' way through one epoch. */
  private static final class Pass {
    final Map<List<Long>, Long> given = new HashMap<>();
    final Set<Long> left = new HashSet<>();
    long cursor;

    Pass(long first) {
      cursor = first;
    }
  }

  private final IntFunction<List<String>> workers;
  private final Map<String, Pass> passes = new LinkedHashMap<>();

  /** {@code workers} gives the addresses for the dispatcher of a number. */
  Dispatcher(IntFunction<List<String>> workers) {
    this.workers = workers;
  }

  @Override
  public byte[] call(String name, byte[] body) {
    Packet.Reader in = new Packet.Reader(body);
    Packet out = new Packet();
    switch (name) {
      case Registry.WORKERS -> out.put(workers.apply((int) in.whole()));
      case CLAIM -> out.put(claim(Reader.read(in), in.whole()));
      case LEAVE -> leave(Reader.read(in));
      default -> throw new BadInputException("a dispatcher has no call " + Spelling.quote(name));
    }
    return out.bytes();
  }

  /** One reader in one pass, whose splits are from {@code first} up to {@code end}. */
  record Reader(String pass, boolean inTurns, long index, long readers, long first, long end) {
    Reader {
      Require.that(
          index >= 0 && index < readers, "there is no reader " + index + " among " + readers);
    }

    static Reader read(Packet.Reader in) {
      return new Reader(in.text(), in.flag(), in.whole(), in.whole(), in.whole(), in.whole());
    }

    Packet packet() {
      return new Packet().put(pass).put(inTurns).put(index).put(readers).put(first).put(end);
    }
  }

  private synchronized long claim(Reader reader, long turn) {
    Pass pass = passOf(reader);
    if (reader.inTurns()) {
      long split = reader.first() + turn * reader.readers() + reader.index();
      return split >= reader.end() ? NONE_LEFT : awaitTurn(pass, reader, split);
    }
    pass.given.remove(List.of(reader.index(), turn - REMEMBERED_TURNS));
    return pass.given.computeIfAbsent(
        List.of(reader.index(), turn),
        fresh -> pass.cursor < reader.end() ? pass.cursor++ : NONE_LEFT);
  }

  private synchronized long awaitTurn(Pass pass, Reader reader, long split) {
    long end = System.nanoTime() + Registry.HELD.toNanos();
    while (true) {
      while (pass.cursor < split && pass.left.contains(pass.cursor % reader.readers())) {
        pass.cursor++;
      }
      if (pass.cursor >= split) {
        pass.cursor = Math.max(pass.cursor, split + 1);
        notifyAll();
        return split;
      } else if (System.nanoTime() >= end) {
        return NOT_YET;
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return NOT_YET;
      }
    }
  }

  private synchronized void leave(Reader reader) {
    Pass pass = passOf(reader);
    pass.left.add(reader.index());
    if (pass.left.size() == reader.readers()) {
      passes.remove(reader.pass());
    }
    notifyAll();
  }

  private synchronized Pass passOf(Reader reader) {
    if (passes.size() >= MOST_PASSES && !passes.containsKey(reader.pass())) {
      passes.remove(passes.keySet().iterator().next());
    }
    return passes.computeIfAbsent(reader.pass(), name -> new Pass(reader.first()));
  }
}
