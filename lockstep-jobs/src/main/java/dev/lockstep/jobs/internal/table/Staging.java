package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Target;
import dev.lockstep.model.internal.TensorColumn;
import dev.lockstep.model.internal.Vocabulary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a job's tables to datasets in two passes: one fits the columns, and one encodes the rows.
 * Each is cached, so a job that changes only its model or optimizer reads no table again.
 */
public final class Staging {
  /** How many rows there are for each one that hides a category's value. */
  public static final int ONE_UNSEEN_IN = 200;

  private static final String PROFILE = "profile.json";
  private static final String COUNTS = "counts.json";
  private static final String CHECKSUM = "checksum.json";
  private static final String TRAIN = "train";
  private static final String VALIDATION = "validation";
  private static final String REMARKS = "remarks";
  private static final String CHECKSUMS = "checksums";

  /** The rows, as the model takes them. */
  public record Staged(Dataset train, @Nullable Dataset validation) {}

  /**
   * Rows that are known by the files that they came from, so that nobody reads them all to compare.
   */
  private record Encoded(Dataset rows, String fingerprint) implements Dataset {
    @Override
    public long size() {
      return rows.size();
    }

    @Override
    public Batch read(long[] wanted) {
      return rows.read(wanted);
    }

    @Override
    public int prefetch() {
      return rows.prefetch();
    }
  }

  private final Tables tables;
  private final long seed;
  private final String fingerprint;
  private final Consumer<String> notes;

  public Staging(Tables tables, long seed, Consumer<String> notes) {
    this.tables = tables;
    this.seed = seed;
    this.notes = notes;
    fingerprint = tables.fingerprint(seed);
  }

  /** {@code wanted} is the job's section, or one {@linkplain DataSection#keeping made from it}. */
  public Profile profile(DataSection wanted) {
    Path file =
        Cache.get(
                PROFILE + fingerprint + wanted.fingerprint(),
                folder -> {
                  notes.accept("reading " + tables.train.table());
                  write(folder.resolve(PROFILE), tables.profile(wanted, seed).toJson());
                })
            .folder()
            .resolve(PROFILE);
    return Profile.fromJson(read(file), file);
  }

  /** The checksums of the training and validation files. They are read once for each change. */
  public Map<String, String> checksums() {
    Map<String, String> checksums = new LinkedHashMap<>();
    checksums.put("the training data", checksumOf(tables.train));
    if (tables.validation != null) {
      checksums.put("the validation data", checksumOf(tables.validation));
    }
    return checksums;
  }

  private static String checksumOf(Source source) {
    Cache.Entry entry =
        Cache.get(
            CHECKSUM + Cache.identity(source.table()),
            folder ->
                write(
                    folder.resolve(CHECKSUM),
                    Json.MAPPER.valueToTree(Disk.checksum(source.table().files()))));
    return read(entry.folder().resolve(CHECKSUM)).asText();
  }

  public Staged stage(Encoders encoders) {
    Features features = encoders.features();
    Cache.Entry entry =
        Cache.get(fingerprint + encoders.toJson(), folder -> encode(encoders, folder));
    JsonNode counts = read(entry.folder().resolve(COUNTS));
    Dataset train = open(entry.folder(), TRAIN, features, counts);
    Dataset validation =
        tables.data.isValidated() ? open(entry.folder(), VALIDATION, features, counts) : null;
    counts.path(REMARKS).forEach(remark -> notes.accept(remark.asText()));
    notes.accept(
        Spelling.count(train.size(), "training row")
            + (validation == null ? "" : ", " + Spelling.count(validation.size(), "validation row"))
            + (entry.reused() ? " (reusing staged blocks)" : ""));
    return new Staged(train, validation);
  }

  private void encode(Encoders encoders, Path folder) {
    Features features = encoders.features();
    Target target = tables.data.target(encoders);
    Features stored = storedFor(tables.train.table(), features);
    Source separate = tables.validation;
    BlockWriter train =
        new BlockWriter(folder.resolve(TRAIN), stored, target, BlockWriter.USUAL_BYTES);
    BlockWriter validation =
        new BlockWriter(
            folder.resolve(VALIDATION),
            separate == null ? stored : storedFor(separate.table(), features),
            target,
            BlockWriter.USUAL_BYTES);
    List<String> columns =
        Stream.concat(features.names().stream(), target.names().stream()).toList();
    ObjectNode counts = Json.object();
    Consumer<String> remarks = counts.putArray(REMARKS)::add;
    // The validation table is the smaller, so its faults show sooner if it goes first.
    long unlabelled =
        separate == null
            ? 0
            : separate.scanLabelled(columns, remarks, (cells, where) -> validation.add(cells));
    HoldOut holdOut = new HoldOut(tables.data.heldOut(), seed);
    Consumer<@Nullable Object[]> hide = hider(encoders);
    unlabelled +=
        tables.train.scanLabelled(
            columns,
            remarks,
            (cells, where) -> {
              if (holdOut.next()) {
                validation.add(cells);
              } else {
                hide.accept(cells);
                train.add(cells);
              }
            });
    Source.reportUnlabelled(unlabelled, remarks);
    long validationRows = validation.finish();
    Require.that(
        validationRows > 0 || !tables.data.isValidated(),
        separate != null
            ? separate.table() + " has no rows with a label"
            : tables.train.table()
                + " has too few rows to hold any out; give data.validation, or train.epochs");
    counts
        .putObject(CHECKSUMS)
        .put(TRAIN, checksumOf(tables.train))
        .put(VALIDATION, checksumOf(separate == null ? tables.train : separate));
    write(
        folder.resolve(COUNTS), counts.put(TRAIN, train.finish()).put(VALIDATION, validationRows));
  }

  /**
   * Hides a few values of each category that has no rare ones, so that the id for unseen ones is
   * trained.
   */
  private Consumer<@Nullable Object[]> hider(Encoders encoders) {
    Map<Integer, HoldOut> hidden = new TreeMap<>();
    for (String name : encoders.hidden()) {
      int column = encoders.features().names().indexOf(name);
      hidden.put(column, new HoldOut(1.0 / ONE_UNSEEN_IN, Seeds.next(seed, column)));
    }
    return cells ->
        hidden.forEach(
            (column, rows) -> cells[column] = rows.next() ? Vocabulary.UNSEEN : cells[column]);
  }

  /** Images stay bytes on disk, a quarter of the size, and become floats as they are read. */
  private static Features storedFor(Table table, Features features) {
    Set<String> bytes =
        table.holdingBytes(features.of(TensorColumn.class).stream().map(Column::name).toList());
    return new Features(
        features.columns().stream()
            .map(
                column ->
                    bytes.contains(column.name())
                        ? ((TensorColumn) column).storedAsBytes()
                        : column)
            .toList());
  }

  private static Dataset open(Path folder, String part, Features features, JsonNode counts) {
    try {
      Dataset blocks = Blocks.open(folder.resolve(part));
      Require.that(blocks.size() == counts.path(part).longValue(), "some blocks are missing");
      return new Encoded(blocks.map(features::finish), counts.path(CHECKSUMS).path(part).asText());
    } catch (BadInputException e) {
      throw damaged(folder, e);
    }
  }

  private static void write(Path file, JsonNode json) {
    Disk.publish(file, draft -> Files.writeString(draft, json.toString()));
  }

  private static JsonNode read(Path file) {
    try {
      return Json.MAPPER.readTree(Files.readString(file));
    } catch (IOException e) {
      throw damaged(requireNonNull(file.getParent()), e);
    }
  }

  private static LockstepException damaged(Path folder, Exception cause) {
    return new LockstepException(
        "the staged data in "
            + folder
            + " is damaged ("
            + cause.getMessage()
            + "). Delete that folder, and run again.",
        cause);
  }
}
