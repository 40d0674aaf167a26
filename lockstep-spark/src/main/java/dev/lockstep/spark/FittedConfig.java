package dev.lockstep.spark;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.model.internal.columns.ShapedColumn;
import dev.lockstep.model.internal.columns.Target;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The config for fitted columns and labels. */
final class FittedConfig extends java.util.AbstractMap<String, Object> implements Config {
  private final Map<String, Object> values;
  private final Features features;
  private final List<Label> labels;

  FittedConfig(Map<String, Object> values, Features features, List<Label> labels) {
    this.values = Collections.unmodifiableMap(values);
    this.features = features;
    this.labels = labels;
  }

  @Override
  public Set<Map.Entry<String, Object>> entrySet() {
    return values.entrySet();
  }

  @Override
  public double number(String key) {
    Object value = values.get(key);
    if (value == null) {
      throw new BadInputException(
          "the config has no " + Spelling.quote(key) + ". " + Spelling.hint(key, values.keySet()));
    }
    String shown = Spelling.quote(key) + " is " + Spelling.quote(value.toString());
    Require.that(value instanceof Number, "the config's " + shown + ", not a number");
    return ((Number) value).doubleValue();
  }

  @Override
  public int count(String key) {
    double value = number(key);
    String shown = Spelling.quote(key) + " is " + value;
    Require.that((int) value == value, "the config's " + shown + ", not a whole number");
    return (int) value;
  }

  @Override
  public Map<String, List<Long>> inputs() {
    Map<String, List<Long>> shapes = new LinkedHashMap<>();
    features.inputs().forEach(input -> shapes.put(input, List.of((long) features.width(input))));
    features.of(ShapedColumn.class).forEach(shaped -> shapes.put(shaped.input(), shaped.shape()));
    return shapes;
  }

  @Override
  public int width() {
    return features.dense().stream().mapToInt(Column::width).sum();
  }

  @Override
  public Map<String, Integer> ids() {
    Map<String, Integer> sizes = new LinkedHashMap<>();
    features
        .of(CategoryColumn.class)
        .forEach(ids -> sizes.put(ids.name(), ids.vocabulary().size()));
    features.of(BagColumn.class).forEach(bag -> sizes.put(bag.name(), bag.vocabulary().size()));
    features
        .of(SequenceColumn.class)
        .forEach(history -> sizes.put(history.name(), history.vocabulary().size()));
    features.of(NGramColumn.class).forEach(text -> sizes.put(text.name(), text.ids()));
    return sizes;
  }

  @Override
  public int outputs() {
    return Target.outputs(labels);
  }

  @Override
  public String label() {
    return labels.get(0).name();
  }
}
