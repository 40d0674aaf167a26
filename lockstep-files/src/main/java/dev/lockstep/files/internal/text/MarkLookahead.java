package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Chunk;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A second pass over a delimited file, which goes only as far as it takes for a column to show its
 * decimal mark. Most files never start it.
 */
final class MarkLookahead implements AutoCloseable {
  private final TextFile file;
  private final Dialect dialect;
  private final List<MarkEvidence> shown;
  private final boolean sampleOnly;
  private @Nullable DelimitedBlocks blocks;
  private volatile boolean ended;

  /** {@code sampleOnly} is true to look no further than the dialect's sample. */
  MarkLookahead(TextFile file, Dialect dialect, boolean sampleOnly) {
    this.file = file;
    this.dialect = dialect;
    shown = Stream.generate(MarkEvidence::new).limit(dialect.names().size()).toList();
    this.sampleOnly = sampleOnly;
    ended = sampleOnly;
    for (Sample.Row row : sampleOnly ? dialect.sample() : List.<Sample.Row>of()) {
      List<String> fields = row.fields();
      for (int i = 0; i < Math.min(fields.size(), shown.size()); i++) {
        shown.get(i).add(fields.get(i));
      }
    }
  }

  /** What the column shows or, if that is nothing, what the file's other columns do. */
  synchronized MarkEvidence evidenceFor(int column) {
    while (!ended && !shown.get(column).showsAny()) {
      advance();
    }
    if (shown.get(column).showsAny()) {
      return MarkEvidence.ofAll(List.of(shown.get(column)));
    }
    return sampleOnly ? MarkEvidence.ofAll(shown) : MarkEvidence.ofNumbersFirst(shown);
  }

  @Override
  public void close() {
    ended = true;
    synchronized (this) {
      if (blocks != null) {
        blocks.close();
      }
    }
  }

  private void advance() {
    blocks = blocks == null ? DelimitedBlocks.open(file, dialect) : blocks;
    DelimitedBlocks.Block block = blocks.next();
    if (block == null) {
      ended = true;
      return;
    }
    int[] all = IntStream.range(0, shown.size()).toArray();
    Chunk chunk = new DelimitedParser(file, dialect, all, false).parse(block);
    for (int column : all) {
      shown.get(column).add(MarkEvidence.of(chunk.column(column), chunk.places()));
    }
  }
}
