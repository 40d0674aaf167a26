package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.TableReader;
import org.jspecify.annotations.Nullable;

/** Cuts the data of a delimited file into blocks of whole records. */
final class DelimitedBlocks implements AutoCloseable {
  private static final long NO_FAULT = Long.MAX_VALUE;

  /** Some records, how to split them, and whether they end the file. */
  record Block(TextBlock text, Syntax syntax, int records, boolean last) {}

  private final TextBuffer buffer;
  private final Dialect dialect;
  private Syntax syntax;
  private boolean escapesAreSettled;

  /** Takes over the buffer, which is at or before the dialect's first line of data. */
  DelimitedBlocks(TextBuffer buffer, Dialect dialect) {
    this.buffer = buffer;
    this.dialect = dialect;
    syntax = dialect.syntax().withBackslashes(false);
    buffer.skipTo(dialect.firstLine());
  }

  static DelimitedBlocks open(TextFile file, Dialect dialect) {
    return new DelimitedBlocks(TextBuffer.open(file, dialect.firstLine()), dialect);
  }

  /** Null at the end. A fault is thrown only once the records before it have been given. */
  @Nullable Block next() {
    int most = Math.max(1, 2 * TableReader.CHUNK_CELLS / dialect.names().size());
    while (true) {
      TextBlock lines = buffer.lines();
      DelimitedRecords records = new DelimitedRecords(lines, syntax);
      int count = 0;
      BadInputException fault = null;
      try {
        while (count < most && records.skip()) {
          count++;
        }
      } catch (BadInputException e) {
        fault = e;
      }
      if (records.metEscape() && !escapesAreSettled) {
        escapesAreSettled = true;
        syntax = syntax.withBackslashes(needsBackslashes(lines));
      } else if (count > 0) {
        buffer.consume(records.position(), records.nextLine());
        return new Block(lines.until(records.position()), syntax, count, buffer.isDrained());
      } else if (fault != null) {
        lines.validate();
        throw fault;
      } else if (!readMore()) {
        if (lines.length() > 0) {
          throw records.neverClosed();
        }
        return null;
      }
    }
  }

  double progress() {
    return buffer.progress();
  }

  @Override
  public void close() {
    buffer.close();
  }

  /** For when the pending text is no whole record. */
  private boolean readMore() {
    TextBlock record = buffer.pending();
    if (ByteSearch.characters(record.bytes(), record.from(), record.to())
            > DelimitedRecords.MAX_ROW + 1
        || record.length() > 4 * DelimitedRecords.MAX_ROW) {
      throw DelimitedRecords.pastLimits(record.file().where(record.line()));
    }
    return buffer.readMore();
  }

  /** Backslashes escape only in a file that has a fault otherwise, and none there if they do. */
  private boolean needsBackslashes(TextBlock from) {
    long fault = firstFault(from, false, NO_FAULT);
    return fault != NO_FAULT && firstFault(from, true, fault) > fault;
  }

  /** Reads on from where {@code from} starts, until past {@code lastLine}. */
  private long firstFault(TextBlock from, boolean backslashes, long lastLine) {
    DelimitedBlocks trial = new DelimitedBlocks(TextBuffer.open(from.file(), from.line()), dialect);
    trial.syntax = syntax.withBackslashes(backslashes);
    trial.escapesAreSettled = true;
    long line = from.line();
    try (trial) {
      for (Block block = trial.next(); block != null && line <= lastLine; block = trial.next()) {
        DelimitedRecords records = new DelimitedRecords(block.text(), block.syntax());
        while (records.next()) {
          if (!dialect.fits(records.size(), records.filled())) {
            return line;
          }
          line = records.nextLine();
        }
      }
      return NO_FAULT;
    } catch (BadInputException e) {
      return line;
    }
  }
}
