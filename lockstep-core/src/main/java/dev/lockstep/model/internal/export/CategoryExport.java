package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxFile;
import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.ColumnCleaner;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Vocabulary;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** Looks up the strings of categories and bags. ONNX cannot hash, so the caller does that. */
record CategoryExport(Cleaning cleaning) implements ColumnExport<Categorical> {
  private static final int PADDING = -1;

  @Override
  public OnnxPort input(Categorical column) {
    Vocabulary vocabulary = column.vocabulary();
    OnnxType type = vocabulary.isHashed() ? OnnxType.INT64 : OnnxType.STRING;
    String bucket =
        "MurmurHash3 (x86, 32 bits, seed 0, unsigned) of its UTF-8, modulo " + vocabulary.size();
    if (!(column instanceof BagColumn)) {
      return new OnnxPort(
          column.name(),
          type,
          vocabulary.isHashed()
              ? "the category's bucket: " + bucket + "; 0 if missing"
              : "a category; \"\" if missing");
    }
    return new OnnxPort(
        column.name(),
        type,
        List.of(OnnxPort.ANY_LENGTH),
        vocabulary.isHashed()
            ? "each category's bucket: " + bucket + "; padded with " + PADDING
            : "a list of categories, padded with \"\"");
  }

  @Override
  public OnnxValue encode(List<Categorical> columns, List<OnnxValue> inputs) {
    return ColumnExport.oneByOne(
        columns,
        inputs,
        (column, input) ->
            column instanceof BagColumn bag ? bag(bag, input) : category(column, input));
  }

  private OnnxValue category(Categorical column, OnnxValue input) {
    Vocabulary vocabulary = column.vocabulary();
    if (vocabulary.isHashed()) {
      // A number past the buckets would read another column's rows of the table.
      return input.apply("Mod", vocabulary.size()).unsqueeze(1);
    }
    ColumnCleaner cleaner = cleaning.of(column.name());
    Stream<String> texts = Stream.concat(vocabulary.values().stream(), cleaner.markers().stream());
    return lookUp(input, 1, texts, text -> vocabulary.idOf(cleaner.clean(text))).unsqueeze(1);
  }

  /** Only the first values count, wherever the padding is. */
  private static OnnxValue bag(BagColumn column, OnnxValue input) {
    Vocabulary vocabulary = column.vocabulary();
    OnnxValue ids =
        vocabulary.isHashed()
            ? input.apply("Mod", vocabulary.size()).where(input.test("Greater", PADDING), PADDING)
            : lookUp(
                input,
                2,
                vocabulary.values().stream(),
                text -> text.isEmpty() ? PADDING : vocabulary.idOf(text));
    OnnxValue counts = ids.test("Greater", PADDING).to(OnnxType.INT64).apply("CumSum", 1);
    return ids.where(counts.test("LessOrEqual", column.width()), PADDING);
  }

  /**
   * The id of each string, which is 0 unless it is a spelling of one of the {@code texts}.
   *
   * <p>A split into one part is ONNX's only way to strip spaces. It adds a dimension after the
   * {@code dims} that they have, which is empty if all are blank. So ids are counted from the
   * blank's, and summed over that dimension.
   */
  private static OnnxValue lookUp(
      OnnxValue strings, int dims, Stream<String> texts, ToIntFunction<String> ids) {
    int blank = ids.applyAsInt("");
    List<String> keys =
        Stream.concat(Stream.of(""), texts.flatMap(Cells::spellings)).distinct().toList();
    Map<String, ?> table =
        Map.of(
            "keys_strings",
            keys,
            "values_int64s",
            keys.stream().map(key -> ids.applyAsInt(key) - blank).toList(),
            "default_int64",
            -blank);
    OnnxValue stripped =
        strings
            .graph()
            .node("StringSplit", Map.of("maxsplit", 0), List.of(strings), OnnxType.STRING, 2)
            .get(0);
    // ONNX Runtime ignores a negative axis of an empty tensor.
    OnnxValue found =
        stripped
            .apply(OnnxFile.LABEL_ENCODER, table, OnnxType.INT64)
            .reduce("ReduceSum", dims, false);
    return blank == 0 ? found : found.apply("Add", blank);
  }
}
