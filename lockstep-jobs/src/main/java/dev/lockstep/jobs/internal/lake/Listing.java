package dev.lockstep.jobs.internal.lake;

import dev.lockstep.internal.Notice;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.StreamSupport;

/**
 * The files of a table.
 *
 * @param parts in the order of their rows; there is at least one
 * @param files all that decide the table: its parts, and what says that they are
 * @param outerKeys the partition columns that only folders around the table give
 * @param remarks what was passed over, for the user to know
 */
public record Listing(
    List<Part> parts, List<Path> files, Set<String> outerKeys, List<Notice> remarks) {
  /** The live parts among the selected files. */
  public static Listing of(Selection selection) {
    ListingBuilder builder = new ListingBuilder(selection);
    return selection.pictures().isEmpty() ? builder.build() : builder.ofPictures();
  }

  /** Every file as a part, and no folder or log as more than a folder. */
  public static Listing plain(Selection selection) {
    Predicate<Path> hidden =
        file ->
            StreamSupport.stream(selection.base().relativize(file).spliterator(), false)
                .anyMatch(Selection::isHidden);
    List<Path> files =
        selection.files().stream()
            .filter(file -> selection.isOneFile() || !hidden.test(file))
            .toList();
    if (files.isEmpty()) {
      throw selection.holdsNoData();
    }
    return new Listing(
        files.stream().map(file -> new Part(file, Map.of())).toList(), files, Set.of(), List.of());
  }
}
