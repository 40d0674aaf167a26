package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.Notation;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A table whose cells are cleaned as a job's {@code data} section says.
 *
 * @param identity the table's when it was first looked at. All passes must find it the same.
 * @param decodable by the rules that have asked, whether its text is in an encoding that can be
 *     told
 */
public record TableSource(
    Table table,
    Cleaning cleaning,
    String identity,
    ReadingProgress progress,
    Opener opener,
    Map<FittingRules, Boolean> decodable) {
  /** {@link Table#open}, or the like of a {@link Spool}. */
  public interface Opener {
    ChunkReader open(Table table, int part, List<String> columns);
  }

  /** For one pass. */
  public static TableSource of(Table table, Cleaning cleaning, ReadingProgress progress) {
    return new TableSource(
        table,
        table.holdsPictures() ? cleaning.withoutUsualMarkers() : cleaning,
        table.identity(),
        progress,
        Table::open,
        new HashMap<>());
  }

  /** A pass over the {@code cleaned} columns, followed by the {@code raw} ones. */
  public Scan scan(List<String> cleaned, List<String> raw) {
    return new Scan(this, cleaned, raw);
  }

  public static void reportUnlabelled(long rows, Consumer<Notice> notes) {
    if (rows > 0) {
      notes.accept(Notice.warning("dropped " + Spelling.count(rows, "row") + " with no label"));
    }
  }

  public TableSource openedBy(Opener other) {
    return new TableSource(table, cleaning, identity, progress, other, decodable);
  }

  /** The same rows, as a run with these rules reads them once training has settled that much. */
  public TableSource under(Notation notation, FittingRules rules) {
    TableSource source = with(table.options().with(notation, rules));
    Optional<Charset> other =
        rules.otherEncoding().filter(unused -> table.options().encoding() == null);
    return other.isPresent() && !decodable.computeIfAbsent(rules, unused -> source.decodes())
        ? with(source.table.options().with(other.get()))
        : source;
  }

  public void requireUnchanged() {
    boolean same;
    try {
      same = identity.equals(table.identity());
    } catch (BadInputException gone) {
      same = false;
    }
    Require.that(
        same, table + " changed while it was being read. Run again once it has been written.");
  }

  private TableSource with(ReadOptions options) {
    Table other = table.with(options);
    if (other.isPlain() == table.isPlain()) {
      // It has the same files, and each pass ends by looking at them again.
      return new TableSource(other, cleaning, identity, progress, opener, decodable);
    }
    requireUnchanged();
    return new TableSource(other, cleaning, other.identity(), progress, opener, decodable);
  }

  private boolean decodes() {
    try {
      of(table, cleaning, progress)
          .scan(table.options().labels(), List.of())
          .run("checking", rows -> () -> Scan.DONE);
      return true;
    } catch (BadInputException e) {
      return !(e.getCause() instanceof CharacterCodingException);
    }
  }
}
