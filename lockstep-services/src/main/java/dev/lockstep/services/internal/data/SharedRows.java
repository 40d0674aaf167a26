package dev.lockstep.services.internal.data;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.SharedStream;
import dev.lockstep.internal.Daemons;
import dev.lockstep.services.internal.rpc.Calls;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.slf4j.LoggerFactory;

/**
 * A remote dataset whose splits a dispatcher hands out.
 *
 * @param name is the same on all ranks, and no other stream has it
 * @param opened how many passes each reader has opened
 */
record SharedRows(
    Dataset rows, Calls dispatcher, String name, boolean inTurns, Map<Integer, Integer> opened)
    implements Dataset, SharedStream {
  @Override
  public Pass open(int reader, int readers, long first, long end) {
    String pass = name + "/" + opened.merge(reader, 1, Integer::sum);
    Dispatcher.Reader own = new Dispatcher.Reader(pass, inTurns, reader, readers, first, end);
    return new Pass() {
      private volatile long lastTurn = Long.MAX_VALUE;

      @Override
      public long claim(long turn) {
        long split = turn > lastTurn ? Dispatcher.NONE_LEFT : Dispatcher.NOT_YET;
        while (split == Dispatcher.NOT_YET) {
          split = dispatcher.call(Dispatcher.CLAIM, own.packet().put(turn)).whole();
        }
        if (split == Dispatcher.NONE_LEFT && turn < lastTurn) {
          lastTurn = turn;
        }
        return split;
      }

      @Override
      public void close() {
        Daemons.start("leave", () -> leave(own));
      }
    };
  }

  private void leave(Dispatcher.Reader reader) {
    try {
      dispatcher.call(Dispatcher.LEAVE, reader.packet());
    } catch (LockstepException e) {
      LoggerFactory.getLogger(SharedRows.class).debug("the dispatcher has gone first", e);
    }
  }

  @Override
  public long size() {
    return rows.size();
  }

  @Override
  public Batch read(long[] wanted) {
    return rows.read(wanted);
  }

  @Override
  public Batch read(long[] wanted, long seed) {
    return rows.read(wanted, seed);
  }

  @Override
  public int prefetch() {
    return rows.prefetch();
  }

  @Override
  public int readers() {
    return rows.readers();
  }

  @Override
  public boolean dropsRows() {
    return rows.dropsRows();
  }

  @Override
  public String fingerprint() {
    return rows.fingerprint();
  }

  @Override
  public List<String> classes() {
    return rows.classes();
  }

  /** It is still the same stream. */
  @Override
  public Dataset withClasses(List<String> names) {
    return new SharedRows(rows.withClasses(names), dispatcher, name, inTurns, opened);
  }

  @Override
  public Dataset map(UnaryOperator<Batch> transform) {
    String mapped = name + "/mapped" + opened.merge(-1, 1, Integer::sum);
    return new SharedRows(
        rows.map(transform), dispatcher, mapped, inTurns, new ConcurrentHashMap<>());
  }
}
