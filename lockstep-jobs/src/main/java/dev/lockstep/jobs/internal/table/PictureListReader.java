package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.lake.Part;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a folder of pictures as a table of two columns: each one's path, and the name of the
 * outermost subfolder that it is in, if any is in one.
 */
final class PictureListReader implements TableReader {
  private static final int CHUNK_ROWS = 1024;
  private static final Pattern TRAINING = Pattern.compile("train(ing)?");
  private static final Pattern HELD_OUT = Pattern.compile("test(ing)?|val(id(ation)?)?");

  private final Part part;
  private final List<String> names = new ArrayList<>();
  private int[] selected = {};
  private int taken;

  PictureListReader(Part part, ReadOptions options) {
    this.part = part;
    names.add(options.names().isEmpty() ? Table.PICTURE : options.names().get(0));
    if (part.pictures().stream().anyMatch(file -> classOf(file) != null)) {
      names.add(options.labels().size() == 1 ? options.labels().get(0) : Table.CLASS);
    }
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public String advice() {
    return names.size() > 1
        ? ""
        : " Put the pictures in a subfolder for each class, or name a table of their paths and labels.";
  }

  @Override
  public void select(int[] columns) {
    selected = columns.clone();
    if (Arrays.stream(columns).anyMatch(column -> column == 1)) {
      requireClasses();
    }
  }

  /** Otherwise a model would learn to tell the training pictures from the others. */
  private void requireClasses() {
    Set<String> heldOut =
        part.pictures().stream()
            .flatMap(file -> Stream.ofNullable(classOf(file)))
            .distinct()
            .flatMap(name -> without(HELD_OUT, name).stream())
            .collect(Collectors.toSet());
    for (Path file : part.pictures()) {
      Path inner = part.file().relativize(file);
      String name = inner.getName(0).toString();
      // seg_train is a part only beside seg_test, since a class may be of trains.
      if (inner.getNameCount() > 1
          && without(TRAINING, name)
              .filter(
                  rest -> heldOut.contains(rest) || (rest.isEmpty() && inner.getNameCount() > 2))
              .isPresent()) {
        throw new BadInputException(
            part.file()
                + " holds the parts of a data set, and not its classes. Name one of them, such as "
                + part.file().resolve(name));
      }
    }
  }

  /** The rest of a name that has this word, in lower case. */
  private static Optional<String> without(Pattern word, String name) {
    Matcher found = word.matcher(name.toLowerCase(Locale.ROOT));
    return found.find() ? Optional.of(found.replaceFirst("")) : Optional.empty();
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    int first = taken;
    taken = Math.min(part.pictures().size(), first + CHUNK_ROWS);
    List<Path> files = part.pictures().subList(first, taken);
    return files.isEmpty() ? null : () -> chunkOf(files);
  }

  private Chunk chunkOf(List<Path> files) {
    ChunkBuilder chunk = new ChunkBuilder(selected.length, files.size());
    for (Path file : files) {
      chunk.add((values, column) -> values.add(selected[column] == 0 ? file : classOf(file)));
    }
    return chunk.build(RowLocations.named(part.file().toString()));
  }

  private @Nullable String classOf(Path file) {
    Path inner = part.file().relativize(file);
    return inner.getNameCount() > 1 ? inner.getName(0).toString() : null;
  }

  @Override
  public double progress() {
    return (double) taken / part.pictures().size();
  }

  @Override
  public void close() {}
}
