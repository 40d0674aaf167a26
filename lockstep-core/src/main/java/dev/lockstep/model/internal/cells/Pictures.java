package dev.lockstep.model.internal.cells;

import dev.lockstep.BadInputException;
import dev.lockstep.data.internal.Photo;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Spelling;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the cells of pictures: a file's bytes, as they are or as text, or its path. Text is a path
 * only in a table's own file, whose {@code folder} is given. So a request can name no file.
 */
public final class Pictures {
  /**
   * How PNG, JPEG, GIF, BMP and TIFF files start in hexadecimal, as Parquet's bytes are read. WebP,
   * HEIC and AVIF follow, so that the decoder can refuse them.
   */
  private static final Pattern HEX =
      Pattern.compile("89504e47|ffd8ff|474946|424d|49492a|4d4d00|52494646|000000..66747970");

  /** The same in Base64, or a data URL. */
  private static final Pattern BASE64 =
      Pattern.compile("iVBORw|/9j/|R0lGOD|Qk|SUkq|TU0A|UklGR|AAAA..Z0eX|data:");

  private static final Pattern BESIDES_BASE64 = Pattern.compile("^data:[^,]{0,100},|\\s+");

  /** Shorter text may be the name of a file, such as a hash. */
  private static final int SHORTEST_TEXT = 80;

  private Pictures() {}

  /** The file that a cell names, which need not exist. Empty if it names none. */
  public static Optional<Path> file(Object cell, @Nullable Path folder) {
    if (cell instanceof Path path) {
      return Optional.of(path);
    } else if (folder == null || cell instanceof byte[] || holdsFile(Cells.text(cell))) {
      return Optional.empty();
    }
    try {
      return Optional.of(PathMapping.of(folder.resolve(Cells.text(cell))));
    } catch (InvalidPathException e) {
      return Optional.empty();
    }
  }

  /** What {@code decode} makes of a cell's picture. Its faults are those of the cell. */
  public static <T> T read(
      String column, Object cell, @Nullable Path folder, Function<Photo.Source, T> decode) {
    try {
      return decode.apply(
          file(cell, folder)
              .map(Photo.Source::new)
              .orElseGet(() -> new Photo.Source(bytes(cell, folder != null))));
    } catch (BadInputException e) {
      throw new BadCell(column, String.valueOf(e.getMessage()));
    }
  }

  private static boolean holdsFile(String text) {
    return text.length() >= SHORTEST_TEXT
        && text.indexOf('.') < 0
        && (HEX.matcher(text).lookingAt() || BASE64.matcher(text).lookingAt());
  }

  private static byte[] bytes(Object cell, boolean inTable) {
    if (cell instanceof byte[] bytes) {
      return bytes;
    }
    String text = Cells.text(cell);
    try {
      return HEX.matcher(text).lookingAt()
          ? HexFormat.of().parseHex(text)
          : Base64.getDecoder().decode(BESIDES_BASE64.matcher(text).replaceAll(""));
    } catch (IllegalArgumentException e) {
      throw new BadInputException(
          Spelling.quote(text)
              + (inTable
                  ? " is neither a path that this system can spell, nor a picture in Base64"
                  : " is not Base64. Give the bytes of the picture's file: text is never opened as a path here."),
          e);
    }
  }
}
