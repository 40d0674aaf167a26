package dev.lockstep.jobs.internal.staging;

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
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.survey.Profiling;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Spool;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.TensorColumn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes a job's tables to datasets in two passes: one fits the columns, and one encodes the rows.
 * Each is cached, so a job that changes only its model or optimizer reads no table again. A table
 * that changes between the passes, or during one, is refused.
 */
public final class Staging {

  private static final String PROFILE = "profile.json";
  private static final String COUNTS = "counts.json";
  private static final String CHECKSUM = "checksum.json";
  private static final String TRAIN = "train";
  private static final String VALIDATION = "validation";
  private static final String REMARKS = "remarks";
  private static final String CHECKSUMS = "checksums";
  private static final String NON_ZEROS = "non_zeros";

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

  private final DataSection data;
  private final long seed;
  private final Spool spool = new Spool();
  private final TableSource train;
  private final @Nullable TableSource validation;

  /** It takes note of the files as they are now. */
  public Staging(Tables tables, long seed, ReadingProgress progress) {
    data = tables.data;
    this.seed = seed;
    train = TableSource.of(tables.train, data.cleaning(), progress).keepingIn(spool);
    validation =
        tables.validation == null
            ? null
            : TableSource.of(tables.validation, data.cleaning(), progress);
  }

  /**
   * {@code wanted} is the job's section, or one {@linkplain DataSection#keeping made from it}, and
   * {@code notation} what an earlier model has settled.
   */
  public Profile profile(
      DataSection wanted, Notation notation, FittingRules rules, Consumer<Notice> notes) {
    Cache.Entry entry =
        Cache.get(
            PROFILE + fingerprint() + wanted.fingerprint() + notation + rules,
            folder -> {
              TableSource source = train.under(notation, rules);
              notes.accept(Notice.info("reading " + source.table()));
              spool.setRecording(true);
              write(
                  folder.resolve(PROFILE), new Profiling(source, wanted, seed).profile().toJson());
              spool.setRecording(false);
            });
    Path file = entry.folder().resolve(PROFILE);
    return Profile.fromJson(read(file), file);
  }

  /** The checksums of the training and validation files. They are read once for each change. */
  public Map<String, String> checksums() {
    Map<String, String> checksums = new LinkedHashMap<>();
    checksums.put("the training data", checksumOf(train));
    if (validation != null) {
      checksums.put("the validation data", checksumOf(validation));
    }
    return checksums;
  }

  private static String checksumOf(TableSource source) {
    Cache.Entry entry =
        Cache.get(
            CHECKSUM + source.identity() + source.table().files(),
            folder -> {
              String checksum = source.table().checksum();
              source.requireUnchanged();
              write(folder.resolve(CHECKSUM), Json.MAPPER.valueToTree(checksum));
            });
    return read(entry.folder().resolve(CHECKSUM)).asText();
  }

  public Staged stage(Encoders encoders, Consumer<Notice> notes) {
    Cache.Entry entry;
    try (spool) {
      entry = Cache.get(fingerprint() + encoders.toJson(), folder -> encode(encoders, folder));
    }
    JsonNode counts = read(entry.folder().resolve(COUNTS));
    Dataset training = open(entry.folder(), TRAIN, encoders.features(), counts);
    Dataset validating =
        data.isValidated() ? open(entry.folder(), VALIDATION, encoders.features(), counts) : null;
    List.of(Json.MAPPER.convertValue(counts.path(REMARKS), Notice[].class)).forEach(notes);
    notes.accept(
        Notice.info(
            Spelling.count(training.size(), "training row")
                + (validating == null
                    ? ""
                    : ", " + Spelling.count(validating.size(), "validation row"))
                + (entry.reused() ? " (reusing staged blocks)" : "")));
    return new Staged(training, validating);
  }

  /** All that decides which rows there are and how they are read. */
  private String fingerprint() {
    return data.setting.resolved()
        + train.identity()
        + (validation == null ? "" : validation.identity())
        + seed;
  }

  private void encode(Encoders encoders, Path folder) {
    TableEncoder encoder = new TableEncoder(encoders, data.target(encoders));
    TableSource training = train.under(encoders.notation(), encoders.rules());
    TableSource separate =
        validation == null ? null : validation.under(encoders.notation(), encoders.rules());
    Features stored = encoder.storedFor(training);
    Features validating = separate == null ? stored : encoder.storedFor(separate);
    // The validation table is the smaller, so its faults show sooner if it goes first.
    long validationRows =
        separate == null
            ? 0
            : encoder.encodeValidation(separate, validating, folder.resolve(VALIDATION));
    long[] rows =
        encoder.encodeTraining(
            training,
            stored,
            data.heldOut(),
            seed,
            folder.resolve(TRAIN),
            folder.resolve(VALIDATION));
    validationRows += rows[1];
    Require.that(
        validationRows > 0 || !data.isValidated(),
        separate != null
            ? separate.table() + " has no rows with a label"
            : training.table()
                + " has too few rows to hold any out; give data.validation, or train.epochs");
    ObjectNode counts = Json.object().put(TRAIN, rows[0]).put(VALIDATION, validationRows);
    counts.set(REMARKS, Json.MAPPER.valueToTree(encoder.remarks()));
    counts
        .putObject(CHECKSUMS)
        .put(TRAIN, checksumOf(training))
        .put(VALIDATION, checksumOf(separate == null ? training : separate));
    counts
        .putObject(NON_ZEROS)
        .<ObjectNode>set(TRAIN, nonZerosOf(stored))
        .set(VALIDATION, nonZerosOf(validating));
    write(folder.resolve(COUNTS), counts);
  }

  /** For the tensors that are stored as pairs, how many each row has. */
  private static ObjectNode nonZerosOf(Features stored) {
    ObjectNode pairs = Json.object();
    stored.of(TensorColumn.class).stream()
        .filter(tensor -> tensor.pairs() > 0)
        .forEach(tensor -> pairs.put(tensor.name(), tensor.pairs()));
    return pairs;
  }

  private static Dataset open(Path folder, String part, Features features, JsonNode counts) {
    JsonNode pairs = counts.path(NON_ZEROS).path(part);
    Features stored =
        features.withTensors(
            tensor ->
                pairs.has(tensor.name())
                    ? tensor.storedFor(pairs.path(tensor.name()).asInt(), false)
                    : tensor);
    try {
      Dataset blocks = Blocks.open(folder.resolve(part));
      Require.that(blocks.size() == counts.path(part).longValue(), "some blocks are missing");
      return new Encoded(blocks.map(stored::finish), counts.path(CHECKSUMS).path(part).asText());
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
