package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.data.Blocks;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.TensorColumn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a job's tables to datasets in two passes: one fits the columns, and one encodes the rows.
 * Each is cached, so a job that changes only its model or optimizer reads no table again.
 */
public final class Staging {
  private static final String PROFILE = "profile.json";
  private static final String COUNTS = "counts.json";
  private static final String TRAIN = "train";
  private static final String VALIDATION = "validation";
  private static final String UNLABELLED = "unlabelled";

  /** The rows, as the model takes them. */
  public record Staged(Dataset train, @Nullable Dataset validation) {}

  private final DataSection data;
  private final long seed;
  private final String fingerprint;
  private final Consumer<String> notes;
  private long unlabelled;

  public Staging(DataSection data, long seed, Consumer<String> notes) {
    this.data = data;
    this.seed = seed;
    this.notes = notes;
    fingerprint = data.fingerprint(seed);
  }

  public Profile profile() {
    Path file =
        Cache.get(
                PROFILE + fingerprint,
                folder -> {
                  notes.accept("reading " + data.train);
                  write(folder.resolve(PROFILE), Profile.of(data, seed).toJson());
                })
            .folder()
            .resolve(PROFILE);
    return Profile.fromJson(read(file), file);
  }

  public Staged stage(Features features, Label label) {
    Cache.Entry entry =
        Cache.get(
            fingerprint + features.toJson() + label.toJson(),
            folder -> encode(features, label, folder));
    JsonNode counts = read(entry.folder().resolve(COUNTS));
    Dataset train = open(entry.folder(), TRAIN, features, counts);
    Dataset validation =
        data.isValidated() ? open(entry.folder(), VALIDATION, features, counts) : null;
    notes.accept(
        String.format(Locale.ROOT, "%,d training rows", train.size())
            + (validation == null
                ? ""
                : String.format(Locale.ROOT, ", %,d validation rows", validation.size()))
            + (entry.reused() ? " (reusing staged blocks)" : ""));
    if (counts.path(UNLABELLED).longValue() > 0) {
      notes.accept(
          "warning: dropped "
              + Spelling.count(counts.path(UNLABELLED).longValue(), "row")
              + " with no label");
    }
    return new Staged(train, validation);
  }

  private void encode(Features features, Label label, Path folder) {
    Features stored = storedFor(data.train, features);
    BlockWriter train = new BlockWriter(folder.resolve(TRAIN), stored, label);
    Table separate = data.validation;
    BlockWriter validation =
        new BlockWriter(
            folder.resolve(VALIDATION),
            separate == null ? stored : storedFor(separate, features),
            label);
    HoldOut holdOut = new HoldOut(data.heldOut, seed);
    // The validation table is the smaller, so its faults show sooner if it goes first.
    if (separate != null) {
      scanLabelled(separate, features, validation::add);
    }
    scanLabelled(data.train, features, cells -> (holdOut.next() ? validation : train).add(cells));
    long validationRows = validation.finish();
    Require.that(
        validationRows > 0 || !data.isValidated(),
        separate != null
            ? separate + " has no rows with a label"
            : data.train
                + " has too few rows to hold any out; give data.validation, or train.epochs");
    write(
        folder.resolve(COUNTS),
        Json.object()
            .put(TRAIN, train.finish())
            .put(VALIDATION, validationRows)
            .put(UNLABELLED, unlabelled));
  }

  private void scanLabelled(Table table, Features features, Consumer<@Nullable Object[]> visitor) {
    table.scan(
        Stream.concat(features.names().stream(), Stream.of(data.label)).toList(),
        cells -> {
          if (Cells.isMissing(cells[cells.length - 1])) {
            unlabelled++;
          } else {
            visitor.accept(cells);
          }
        });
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
      return blocks.map(features::finish);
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
