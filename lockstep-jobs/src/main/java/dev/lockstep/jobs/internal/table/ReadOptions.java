package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.Notation;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How files are read. What is null or empty is worked out from each file.
 *
 * @param names the columns of a file with no header
 * @param skip lines to pass over before anything else
 * @param notation what training has settled
 * @param rules those of the run, which for an older checkpoint reads its rows as it first did
 */
public record ReadOptions(
    List<String> names,
    List<String> labels,
    @Nullable String separator,
    @Nullable Character decimal,
    @Nullable Charset encoding,
    int skip,
    Notation notation,
    FittingRules rules) {
  public static ReadOptions read(Setting data) {
    Setting names = data.get("names");
    List<String> given = names.list().stream().map(each -> Cells.strip(each.text())).toList();
    if (Set.copyOf(given).size() < given.size()) {
      throw names.error("has a name twice");
    }
    Setting decimal = data.get("decimal");
    return new ReadOptions(
        given,
        Cleaning.labels(data),
        separator(data.get("separator")),
        decimal.isPresent() ? decimal.choice(List.of(".", ",")).charAt(0) : null,
        encoding(data.get("encoding")),
        data.get("skip").count(0, 0),
        Notation.UNSETTLED,
        FittingRules.CURRENT);
  }

  ReadOptions with(Charset other) {
    return new ReadOptions(names, labels, separator, decimal, other, skip, notation, rules);
  }

  public ReadOptions with(Notation settled, FittingRules other) {
    return new ReadOptions(names, labels, separator, decimal, encoding, skip, settled, other);
  }

  private static @Nullable String separator(Setting setting) {
    if (!setting.isPresent()) {
      return null;
    }
    String text =
        Map.of("tab", "\t", "\\t", "\t", "space", " ").getOrDefault(setting.text(), setting.text());
    if (!text.matches("[^\"\r\n]+")) {
      throw setting.error("must be tab, space, or characters other than quotes and line breaks");
    }
    return text;
  }

  private static @Nullable Charset encoding(Setting setting) {
    try {
      return setting.isPresent() ? Charset.forName(setting.text()) : null;
    } catch (IllegalArgumentException e) {
      throw setting.error("is not an encoding that Java knows, such as utf-8, cp1252 or shift_jis");
    }
  }
}
