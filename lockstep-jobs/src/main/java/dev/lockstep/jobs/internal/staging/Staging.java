package dev.lockstep.jobs.internal.staging;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.RandomSplit;
import dev.lockstep.jobs.internal.split.Split;
import dev.lockstep.jobs.internal.split.SplitSurvey;
import dev.lockstep.jobs.internal.staging.StagedBlocks.Subset;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.survey.Profiling;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Scan;
import dev.lockstep.jobs.internal.table.Spool;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a job's tables to datasets in two passes: one fits the columns, and one encodes the rows. A
 * {@link Split} may need a quick one before them. Each of the two is cached, so a job that changes
 * only its model or optimizer reads no table again. A table that changes between the passes, or
 * during one, is refused.
 */
public final class Staging {

  private static final String PROFILE = "profile.json";
  static final String COUNTS = "counts.json";
  private static final String CHECKSUM = "checksum.json";

  /** The rows, as the model takes them. */
  public record Staged(Dataset train, @Nullable Dataset validation) {
    /** A few words for the user. */
    public String sizes() {
      return Spelling.count(train.size(), "training row")
          + (validation == null ? "" : ", " + Spelling.count(validation.size(), "validation row"));
    }
  }

  private final DataSection data;
  private final long seed;
  private final Spool spool = new Spool();
  private final Map<FittingRules, Split> splits = new EnumMap<>(FittingRules.class);
  private final TableSource train;
  private final @Nullable TableSource validation;

  /** It takes note of the files as they are now. */
  public Staging(Tables tables, long seed, ReadingProgress progress) {
    data = tables.data;
    this.seed = seed;
    train = tables.training(progress);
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
    AtomicBoolean fresh = new AtomicBoolean();
    Supplier<Profiling.Found> survey =
        () -> {
          fresh.set(true);
          TableSource source = train.under(notation, rules).openedBy(spool::record);
          notes.accept(Notice.info("reading " + source.table()));
          return new Profiling(source, wanted, later -> splitOf(source, later)).profile();
        };
    Profiling.Found found =
        cached(
            PROFILE,
            fingerprint() + wanted.fingerprint() + notation + rules,
            Profiling.Found.class,
            survey);
    return (found.lasts() || fresh.get() ? found : survey.get()).profile();
  }

  /** {@code later} are the columns that the next passes read, so that text is parsed just once. */
  private Split splitOf(TableSource source, List<String> later) {
    return splits.computeIfAbsent(
        source.table().options().rules(),
        rules ->
            data.splitSurvey(seed, rules)
                .map(survey -> count(survey, source.openedBy(spool.recordingAlso(later))))
                .orElseGet(() -> new RandomSplit(data.heldOut(), seed, false)));
  }

  private Split count(SplitSurvey survey, TableSource source) {
    List<String> columns =
        Stream.concat(survey.columns().stream(), data.labels().stream()).distinct().toList();
    AtomicBoolean any = new AtomicBoolean();
    Scan.Pass pass =
        rows ->
            () -> {
              any.set(true);
              survey.add(rows.get(0));
              return Scan.DONE;
            };
    source.scan(columns, List.of()).labelled().run("counting the rows of", pass);
    Require.that(any.get(), source.table() + " has no rows with a label to train on");
    return survey.split(source.table().toString());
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

  static String checksumOf(TableSource source) {
    Supplier<String> sum =
        () -> {
          String checksum = source.table().checksum();
          source.requireUnchanged();
          return checksum;
        };
    return cached(CHECKSUM, source.identity() + source.table().files(), String.class, sum);
  }

  private static <T> T cached(String file, String fingerprint, Class<T> type, Supplier<T> make) {
    Cache.Entry entry =
        Cache.get(file + fingerprint, folder -> write(folder.resolve(file), make.get()));
    return read(entry.folder().resolve(file), type);
  }

  public Staged stage(Encoders encoders, Consumer<Notice> notes) {
    return stage(encoders, 0, notes);
  }

  /** For a job with folds, {@code fold} is the one that validates, from 1; else it is 0. */
  public Staged stage(Encoders encoders, int fold, Consumer<Notice> notes) {
    Cache.Entry entry;
    try (spool) {
      entry =
          Cache.get(
              fingerprint() + encoders.ofRows() + picturesIdentity(encoders),
              folder -> encode(encoders, folder));
    }
    StagedBlocks blocks = read(entry.folder().resolve(COUNTS), StagedBlocks.class);
    Staged staged =
        fold > 0
            ? blocks.openFold(entry.folder(), fold, encoders)
            : blocks.open(entry.folder(), encoders.features());
    blocks.remarks().forEach(notes);
    String all = Spelling.count(blocks.train().rows(), "row");
    String rows = fold > 0 ? all + " in " + blocks.folds().size() + " folds" : staged.sizes();
    notes.accept(Notice.info(rows + (entry.reused() ? " (reusing staged blocks)" : "")));
    return staged;
  }

  private String picturesIdentity(Encoders encoders) {
    return Stream.concat(Stream.of(train), Stream.ofNullable(validation))
        .filter(source -> !encoders.features().of(ImageColumn.class).isEmpty())
        .map(source -> source.under(encoders.notation(), encoders.rules()))
        .map(source -> NamedPictures.of(source, encoders.features()).identity())
        .collect(Collectors.joining());
  }

  /** All that decides which rows there are and how they are read. */
  private String fingerprint() {
    return data.setting.resolved()
        + data.splitFingerprint()
        + train.identity()
        + (validation == null ? "" : validation.identity())
        + seed;
  }

  private void encode(Encoders encoders, Path folder) {
    TableEncoder encoder = new TableEncoder(encoders, data.target(encoders), seed, folder);
    TableSource training =
        train.under(encoders.notation(), encoders.rules()).openedBy(spool::replay);
    TableSource separate =
        validation == null ? null : validation.under(encoders.notation(), encoders.rules());
    Split split =
        splitOf(
            training,
            Stream.concat(encoders.features().names().stream(), data.targetNames().stream())
                .toList());
    Features stored = encoder.storedFor(training);
    Features validating = separate == null ? stored : encoder.storedFor(separate);
    // The validation table is the smaller, so its faults show sooner if it goes first.
    if (separate != null) {
      encoder.encode(separate, validating, new RandomSplit(1, seed, false), true);
    }
    if (data.split().folds() > 0) {
      encoder.encodeFolds(training, stored, split, data.split().folds());
    } else {
      encoder.encode(training, stored, split, false);
    }
    Require.that(
        encoder.validationRows > 0 || !data.isValidated(),
        separate != null
            ? separate.table() + " has no rows with a label"
            : training.table()
                + " has too few rows to hold any out; give data.validation, or train.epochs");
    Function<TableSource, String> checksum =
        source -> checksumOf(source) + NamedPictures.of(source, stored).checksum();
    Subset trained = Subset.of(encoder.trainingRows, checksum.apply(training), stored);
    Subset held =
        Subset.of(
            encoder.validationRows,
            separate == null ? trained.checksum() : checksum.apply(separate),
            validating);
    write(
        folder.resolve(COUNTS),
        new StagedBlocks(trained, held, encoder.foldRows, encoder.remarks()));
  }

  static void write(Path file, Object value) {
    Disk.publish(file, draft -> Files.write(draft, Json.MAPPER.writeValueAsBytes(value)));
  }

  static <T> T read(Path file, Class<T> type) {
    try {
      return Json.MAPPER.readValue(Files.readAllBytes(file), type);
    } catch (IOException e) {
      throw damaged(requireNonNull(file.getParent()), e);
    }
  }

  static LockstepException damaged(Path folder, Exception cause) {
    String problem = "the staged data in %s is damaged (%s). Delete that folder, and run again.";
    return new LockstepException(problem.formatted(folder, cause.getMessage()), cause);
  }
}
