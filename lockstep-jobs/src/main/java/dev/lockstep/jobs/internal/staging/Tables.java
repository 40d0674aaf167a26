package dev.lockstep.jobs.internal.staging;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.table.TableSource;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The files of a job's {@code data}. They exist, and none has been opened. */
public final class Tables {
  final DataSection data;
  final Table train;
  final @Nullable Table validation;

  /** Paths are relative to {@code folder}. */
  public Tables(DataSection data, Path folder) {
    this.data = data;
    train = table(data.setting.get("train"), folder);
    validation =
        data.hasSeparateValidation() ? table(data.setting.get("validation"), folder) : null;
  }

  private Tables(DataSection data, Table train, @Nullable Table validation) {
    this.data = data;
    this.train = train;
    this.validation = validation;
  }

  /** The same files, for a section that has gained defaults. */
  public Tables readBy(DataSection settled) {
    return new Tables(settled, train, validation);
  }

  public TableSource training(ReadingProgress progress) {
    return TableSource.of(train, data.cleaning(), progress);
  }

  public List<Path> files() {
    return Stream.concat(Stream.of(train), Stream.ofNullable(validation))
        .flatMap(table -> table.files().stream())
        .toList();
  }

  /** The pictures that they seem to name. This does open them. */
  public List<Path> namedPictures() {
    return Stream.concat(Stream.of(train), Stream.ofNullable(validation))
        .map(
            table ->
                TableSource.of(table, data.cleaning(), ReadingProgress.NONE)
                    .under(FittingRules.CURRENT.notation(), FittingRules.CURRENT))
        .flatMap(source -> NamedPictures.likely(source, data).files().stream())
        .toList();
  }

  private Table table(Setting path, Path folder) {
    return path.checked(() -> Table.at(DataFiles.resolve(folder, path.text()), data.options));
  }
}
