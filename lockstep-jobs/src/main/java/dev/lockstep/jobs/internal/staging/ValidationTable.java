package dev.lockstep.jobs.internal.staging;

import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.split.RandomSplit;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Encoders;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.columns.Features;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** The validation table of a job whose training rows are in no file. */
public final class ValidationTable {
  private final DataSection data;
  private final TableSource source;

  /** Paths are relative to {@code folder}. It takes note of the files as they are now. */
  public ValidationTable(DataSection data, Path folder, ReadingProgress progress) {
    this.data = data;
    Setting path = data.setting.get("validation");
    Table table =
        path.checked(() -> Table.at(DataFiles.resolve(folder, path.text()), data.options));
    source = TableSource.of(table, data.cleaning(), progress);
  }

  public List<Path> files() {
    return source.table().files();
  }

  public String checksum() {
    return Staging.checksumOf(source);
  }

  /** Its rows, from the cache if they are there. */
  public Dataset stage(Encoders encoders, Consumer<Notice> notes) {
    String fingerprint =
        StagedBlocks.VALIDATION + data.setting.resolved() + source.identity() + encoders.ofRows();
    Path folder = Cache.get(fingerprint, draft -> encode(encoders, draft)).folder();
    StagedBlocks blocks = Staging.read(folder.resolve(Staging.COUNTS), StagedBlocks.class);
    blocks.remarks().forEach(notes);
    notes.accept(Notice.info(Spelling.count(blocks.validation().rows(), "validation row")));
    return blocks.openValidation(folder, encoders.features());
  }

  private void encode(Encoders encoders, Path folder) {
    TableEncoder encoder = new TableEncoder(encoders, data.target(encoders), 0, folder);
    TableSource rows = source.under(encoders.notation(), encoders.rules());
    Features stored = encoder.storedFor(rows);
    encoder.encode(rows, stored, new RandomSplit(1, 0, false), true);
    Require.that(encoder.validationRows > 0, rows.table() + " has no rows with a label");
    StagedBlocks.Subset held = StagedBlocks.Subset.of(encoder.validationRows, checksum(), stored);
    Staging.write(
        folder.resolve(Staging.COUNTS),
        new StagedBlocks(held.part(0, ""), held, List.of(), encoder.remarks()));
  }
}
