package dev.lockstep.serving.internal.protocol;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedModel;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Reads a body of CSV, which starts with a header, into a table. */
final class CsvCells {
  private static final List<String> SEPARATORS = List.of(",", ";", "\t", "|");

  private CsvCells() {}

  static Chunk read(ByteBuffer bytes, Charset charset, RequestTable table) {
    try {
      String text = StringUtils.stripStart(charset.newDecoder().decode(bytes).toString(), "\ufeff");
      return read(text, separatorOf(text, table.model), table);
    } catch (CharacterCodingException e) {
      throw Refusal.badRequest(
          "the body is not " + charset + "; give its charset in the Content-Type");
    } catch (CsvParseException e) {
      throw Refusal.badRequest(
          "the body is not valid CSV: " + ExceptionUtils.getRootCause(e).getMessage());
    }
  }

  private static Chunk read(String text, String separator, RequestTable table) {
    Iterator<CsvRecord> records =
        CsvReader.builder()
            .fieldSeparator(separator)
            .skipEmptyLines(false)
            .trimWhitespacesAroundQuotes(true)
            .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
            .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
            .ofCsvRecord(text)
            .iterator();
    if (!records.hasNext()) {
      throw Refusal.badRequest("the body is empty");
    }
    int[] columns =
        records.next().getFields().stream().map(CsvCells::name).mapToInt(table::declare).toArray();
    table.requireAllDeclared();
    IntStream.Builder lines = IntStream.builder();
    while (records.hasNext()) {
      CsvRecord record = records.next();
      // With one column, an empty line is a missing value.
      if (columns.length == 1 || record.getFieldCount() > 1 || !record.getField(0).isBlank()) {
        add(record, columns, table);
        lines.add((int) record.getStartingLineNumber());
      }
    }
    return table.build(separator, new RowLocations("line ", 0, lines.build().toArray()));
  }

  private static void add(CsvRecord record, int[] columns, RequestTable table) {
    if (record.getFieldCount() != columns.length) {
      throw Refusal.badRequest(
          "line %s has %s, but the header has %s"
              .formatted(
                  record.getStartingLineNumber(),
                  Spelling.count(record.getFieldCount(), "field"),
                  columns.length));
    }
    for (int field = 0; field < columns.length; field++) {
      if (columns[field] >= 0) {
        table.next(columns[field]).add(record.getField(field));
      }
    }
  }

  /** The first with which the header names most of the model's columns. */
  private static String separatorOf(String text, ServedModel model) {
    String header = text.lines().findFirst().orElse("").replace("\"", "");
    ToLongFunction<String> known =
        separator ->
            Stream.of(StringUtils.splitByWholeSeparator(header, separator, Table.MAX_COLUMNS))
                .filter(field -> model.indexOf(name(field)) >= 0)
                .count();
    return Stream.concat(SEPARATORS.stream(), Stream.ofNullable(model.reading.separator()))
        .max(Comparator.comparingLong(known))
        .orElseThrow();
  }

  private static String name(String field) {
    return Cells.composed(Cells.strip(field));
  }
}
