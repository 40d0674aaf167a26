package dev.lockstep.model.internal.networks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Output;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Several perceptrons that share no weight, and are computed side by side. Each has its own part of
 * every embedding, and is trained by its own loss. Their answers are averaged.
 */
final class EnsembleNetwork extends Module {
  /** Of more ids than this, most are too rare to outgrow a large first value. */
  private static final int FEW_IDS = 500;

  /** Logits spread several times as far as the other inputs. */
  private static final double TEXT_SCALE = 0.25;

  /** A linear layer for each member, with the weight {@code [members, inputs, outputs]}. */
  static final class Layer extends Module {
    final Parameter weight;
    private final Parameter bias;

    Layer(int members, long inputs, long outputs) {
      double bound = 1 / Math.sqrt((double) inputs);
      weight = parameter("weight", Parameter.uniform(bound, members, inputs, outputs));
      bias = parameter("bias", Parameter.uniform(bound, members, 1, outputs));
    }

    @Override
    public Tensor forward(Tensor input) {
      return Tensor.call("baddbmm", bias.tensor(), input, weight.tensor()).get(0);
    }

    @Override
    protected Value describe(Value input) {
      return input.matmul(input.graph().weight(weight), input.graph().weight(bias));
    }
  }

  private final Ensemble.Sizes sizes;
  private final List<Label> labels;
  private final @Nullable NumberEmbedding numbers;
  private final Fields table;
  private final DenseInputs dense;
  private final @Nullable TextFolds texts;

  /** For each member and output, the share of the texts' own that is added to it. */
  private final @Nullable Parameter textShare;

  private final List<Layer> layers = new ArrayList<>();
  private final @Nullable RowDropout dropout;

  EnsembleNetwork(Ensemble.Sizes sizes, Features features, List<Label> labels) {
    this.sizes = sizes;
    this.labels = labels;
    int width = Math.multiplyExact(sizes.members(), sizes.embedding());
    List<Bins> bins = features.bins();
    numbers = bins.isEmpty() ? null : child("numbers", new NumberEmbedding(bins, width));
    double deviation = Ensemble.ids(features) <= FEW_IDS ? 1 : 0.1;
    table = child("table", new Fields(features, sizes.members(), sizes.embedding(), deviation));
    boolean stacked = Ensemble.stacksTexts(features);
    int outputs = Target.outputs(labels);
    dense =
        child(ColumnEncoder.PARENT, new DenseInputs(stacked ? features.withoutNGrams() : features));
    texts = stacked ? child("text_folds", new TextFolds(features, outputs)) : null;
    textShare =
        stacked
            ? parameter("text_share", Parameter.constant(0.5, sizes.members(), 1, outputs))
            : null;
    long inputs = Ensemble.inputs(features, sizes.embedding(), outputs);
    for (int units : sizes.hidden()) {
      layers.add(child("hidden" + layers.size(), new Layer(sizes.members(), inputs, units)));
      inputs = units;
    }
    layers.add(child("head", new Layer(sizes.members(), inputs, outputs)));
    dropout = sizes.dropout() > 0 ? new RowDropout(sizes.dropout(), sizes.members()) : null;
  }

  /** The output whose answer is the mean of the members'. */
  @Override
  public Tensors forward(Tensors inputs) {
    Tensor all = Autocast.widened(members(inputs));
    List<Tensor> parts = new ArrayList<>();
    long start = 0;
    for (Label label : labels) {
      parts.add(label.average(all.narrow(2, start, label.outputs())));
      start += label.outputs();
    }
    return Tensors.of(OUTPUT, TabularNetwork.join(parts));
  }

  /** In training it has the shape {@code [rows, members, outputs]}, for {@link Ensemble#loss}. */
  @Override
  public Output forward(Tensors inputs, Tensors values) {
    return Output.of(
        isTraining() ? Tensors.of(OUTPUT, members(inputs).transpose(0, 1)) : forward(inputs));
  }

  /** {@code [members, rows, outputs]}. */
  private Tensor members(Tensors inputs) {
    UnaryOperator<Tensor> drop =
        dropout != null && isTraining() ? dropout.masksOf(inputs) : UnaryOperator.identity();
    TextFolds.Outputs<Tensor> said = texts == null ? null : texts.outputs(inputs);
    Tensor hidden = embed(inputs, said);
    for (Layer layer : layers.subList(0, layers.size() - 1)) {
      hidden = drop.apply(layer.forward(hidden).relu());
    }
    Tensor all = layers.get(layers.size() - 1).forward(hidden);
    if (said == null) {
      return all;
    }
    all = said.unseen().mul(requireNonNull(textShare).tensor()).add(all);
    return isTraining() ? Tensor.cat(List.of(all, said.trained()), 0) : all;
  }

  private Tensor embed(Tensors inputs, TextFolds.@Nullable Outputs<Tensor> said) {
    List<Tensor> parts = new ArrayList<>();
    if (numbers != null) {
      parts.add(byMember(numbers.forward(inputs.get(Column.Role.BINNED.input))));
    }
    table.embed(inputs).forEach(fields -> parts.add(byMember(fields)));
    dense.parts(inputs).forEach(plain -> parts.add(plain.expand(sizes.members(), -1, -1)));
    if (said != null) {
      parts.add(said.unseen().mul(TEXT_SCALE).expand(sizes.members(), -1, -1));
    }
    return parts.size() == 1 ? parts.get(0) : Tensor.cat(parts, 2);
  }

  /** From {@code [rows, fields, members × width]} to {@code [members, rows, fields × width]}. */
  private Tensor byMember(Tensor fields) {
    return fields
        .reshape(fields.size(0), fields.size(1), sizes.members(), sizes.embedding())
        .permute(2, 0, 1, 3)
        .flatten(2);
  }

  @Override
  protected Map<String, Value> describeNamed(Map<String, Value> inputs) {
    UnaryOperator<Value> drop =
        dropout != null && isTraining() ? dropout.describe(inputs) : UnaryOperator.identity();
    TextFolds.Outputs<Value> said = texts == null ? null : texts.describeOutputs(inputs);
    Value hidden = describeEmbedded(inputs, said);
    for (Layer layer : layers.subList(0, layers.size() - 1)) {
      hidden = drop.apply(applied(layer, hidden).relu());
    }
    Value all = applied(layers.get(layers.size() - 1), hidden);
    if (said != null) {
      all = all.add(said.unseen().mul(all.graph().weight(requireNonNull(textShare))));
      all = isTraining() ? Value.cat(List.of(all, said.trained()), 0) : all;
    }
    if (isTraining()) {
      return Map.of(OUTPUT, all.transpose(0, 1));
    }
    Iterator<Value> parts = Heads.split(all, labels).iterator();
    return Map.of(
        OUTPUT, Value.cat(labels.stream().map(label -> label.average(parts.next())).toList(), 1));
  }

  private Value describeEmbedded(
      Map<String, Value> inputs, TextFolds.@Nullable Outputs<Value> said) {
    List<Value> fields = new ArrayList<>();
    if (numbers != null) {
      fields.add(applied(numbers, Value.named(inputs, Column.Role.BINNED.input)));
    }
    fields.addAll(table.describeFields(inputs));
    fields.replaceAll(
        each ->
            each.reshape(each.size(0), each.size(1), sizes.members(), sizes.embedding())
                .permute(2, 0, 1, 3));
    List<Value> parts =
        new ArrayList<>(fields.isEmpty() ? List.of() : List.of(Value.cat(fields, 2).flatten(2)));
    List<Value> shared = new ArrayList<>(dense.describeParts(inputs));
    if (said != null) {
      shared.add(said.unseen().mul(TEXT_SCALE));
    }
    for (Value plain : shared) {
      parts.add(plain.expand(sizes.members(), plain.size(0), plain.size(1)));
    }
    return Value.cat(parts, 2);
  }
}
