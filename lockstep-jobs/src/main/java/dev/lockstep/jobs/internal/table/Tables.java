package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Setting;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The files of a job's {@code data}. They exist, and none has been opened. */
public final class Tables {
  final DataSection data;
  final Source train;
  final @Nullable Source validation;

  /** Paths are relative to {@code folder}. */
  public Tables(DataSection data, Path folder) {
    this.data = data;
    train = source(data.setting.get("train"), folder);
    validation =
        data.hasSeparateValidation() ? source(data.setting.get("validation"), folder) : null;
  }

  public List<Path> files() {
    return Stream.concat(Stream.of(train), Stream.ofNullable(validation))
        .flatMap(source -> source.table().files().stream())
        .toList();
  }

  /** Reads all training rows once, for the columns of {@code wanted}. */
  Profile profile(DataSection wanted, long seed) {
    List<String> names = train.table().names(wanted.mentioned());
    Survey survey =
        new Survey(wanted, wanted.featuresAmong(names), name -> ColumnSpec.Kind.AUTO, true);
    HoldOut holdOut = new HoldOut(data.heldOut(), seed);
    train.scanLabelled(
        survey.columns(), remark -> {}, (cells, where) -> survey.add(cells, holdOut.next(), where));
    Profile profile = survey.profile(train.table().toString());
    return profile.with(profile.features().columns(), wanted.unkept(names));
  }

  /** All that decides which rows there are and how they are read. */
  String fingerprint(long seed) {
    return data.setting.resolved()
        + Cache.identity(train.table())
        + (validation == null ? "" : Cache.identity(validation.table()))
        + seed;
  }

  private Source source(Setting path, Path folder) {
    return path.checked(
        () ->
            new Source(
                Table.at(DataFiles.resolve(folder, path.text()), data.options), data.cleaning()));
  }
}
