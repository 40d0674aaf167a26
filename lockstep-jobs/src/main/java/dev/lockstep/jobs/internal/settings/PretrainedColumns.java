package dev.lockstep.jobs.internal.settings;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.survey.ColumnSpec;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.EncoderSpec;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.encoders.HuggingFaceFolder;
import dev.lockstep.model.internal.encoders.ResNetFile;
import dev.lockstep.model.internal.networks.Architecture;
import dev.lockstep.nn.Module;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The columns of a job that start from a pretrained {@code encoder}. Its files are read only to
 * begin a run, so a resumed one, a data worker or an executor can do without them.
 *
 * @param folder what paths are relative to
 */
public record PretrainedColumns(DataSection data, Path folder) {
  /** Whether the job names any. */
  public boolean isAny() {
    return data.mentioned().stream().anyMatch(name -> pathOf(name).isPresent());
  }

  /** Whether it names any that is not frozen. */
  boolean tunesAny() {
    return data.mentioned().stream().anyMatch(name -> pathOf(name).isPresent() && !isFrozen(name));
  }

  /** Those of their files that may be read, and that exist. */
  public List<Path> files() {
    return data.mentioned().stream()
        .flatMap(name -> pathOf(name).stream())
        .flatMap(
            path ->
                Stream.of(
                        Stream.of(path),
                        ResNetFile.configBeside(path).stream(),
                        HuggingFaceFolder.READ.stream().map(path::resolve))
                    .flatMap(each -> each))
        .filter(Files::isRegularFile)
        .toList();
  }

  public Optional<Path> pathOf(String column) {
    return Optional.ofNullable(data.spec(column).encoder().path())
        .map(path -> checked(column, () -> DataFiles.resolve(folder, path)));
  }

  /** The column as its encoder reads it, if the job gives it one. */
  public Optional<Column> read(String name) {
    return pathOf(name).map(path -> checked(name, () -> read(name, path)));
  }

  private Column read(String name, Path path) {
    ColumnSpec spec = data.spec(name);
    String title = EncoderSpec.nameOf(requireNonNull(spec.encoder().path()));
    if (spec.kind() == ColumnType.IMAGE) {
      return spec.image().column(name, title, ResNetFile.read(path));
    }
    return new HuggingFaceFolder(path)
        .column(name, title, spec.maxLength(), spec.encoder().pooling());
  }

  /** Blames the column's {@code encoder} for what goes wrong. */
  public <T> T checked(String column, Supplier<T> work) {
    return setting(column, "encoder").checked(work);
  }

  public boolean isFrozen(String column) {
    return data.spec(column).encoder().frozen();
  }

  /**
   * Throws unless the architecture runs these columns' pretrained networks, and only such are
   * frozen.
   */
  public void requireFit(Features features, Architecture architecture) {
    for (Column column : features.columns()) {
      boolean pretrained =
          column instanceof EmbeddedColumn embedded && embedded.fineTuningRate().isPresent();
      if (pretrained && !architecture.runsEncoders()) {
        throw setting(column.name(), "encoder")
            .error("needs the default model or another of the tabular ones, which take its vector");
      } else if (!pretrained && isFrozen(column.name())) {
        throw setting(column.name(), "freeze").error("is for a column with a pretrained encoder");
      }
    }
  }

  /**
   * A frozen network also stays in evaluation mode, so that it gives each row the same vector
   * throughout.
   */
  void freeze(Module model) {
    for (ColumnEncoder encoder : ColumnEncoder.in(model).values()) {
      if (isFrozen(encoder.column.name())) {
        encoder.setFrozen(true);
        encoder.setTraining(false);
      }
    }
  }

  private Setting setting(String column, String key) {
    return data.setting.get("columns").get(column).option(key);
  }
}
