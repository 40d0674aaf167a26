package dev.lockstep.model.internal.cells;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * How the training files wrote their values. It is saved with the model, so that a later file is
 * read the same way, whatever its own rows suggest.
 *
 * @param decimals by column, the characters that are its decimal mark: ".", "," or ".,". A column
 *     is absent if training settled nothing about it.
 * @param hexBinary whether Parquet's byte strings are read as hexadecimal even where they are text,
 *     as format 1 read them
 */
public record Notation(Map<String, String> decimals, boolean hexBinary) {
  public static final Notation UNSETTLED = new Notation(Map.of(), false);
  public static final Notation FORMAT_1 = new Notation(Map.of(), true);

  private static final String KEY = "notation";

  public Notation {
    decimals = Collections.unmodifiableMap(new TreeMap<>(decimals));
  }

  /** From a {@code model.json}, or the like. */
  public static Notation of(Setting root) {
    if (!root.has(KEY)) {
      return FORMAT_1;
    }
    Setting marks = root.get(KEY).get("decimal");
    Map<String, String> decimals = new HashMap<>();
    marks
        .keys()
        .forEach(name -> decimals.put(name, marks.get(name).choice(List.of(".", ",", ".,"))));
    return new Notation(decimals, root.get(KEY).get("hex_binary").flag(false));
  }

  /**
   * Whether Parquet's durations are read as counts of their unit, and Spark's vectors as structs.
   * That ended together with {@link #hexBinary}.
   */
  public boolean keepsStoredForms() {
    return hexBinary;
  }

  /** With these marks for the columns that have none yet. */
  public Notation settling(Map<String, String> found) {
    Map<String, String> all = new HashMap<>(found);
    all.putAll(decimals);
    return new Notation(all, hexBinary);
  }

  public ObjectNode addTo(ObjectNode root) {
    ObjectNode json = root.putObject(KEY);
    decimals.forEach(json.putObject("decimal")::put);
    json.put("hex_binary", hexBinary);
    return root;
  }
}
