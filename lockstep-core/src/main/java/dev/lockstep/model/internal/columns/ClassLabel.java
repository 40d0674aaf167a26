package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A label that is one of several classes. For a binary task, class 1 is the positive one.
 *
 * @param classes spelt as in the data
 * @param counts their training rows
 * @param shares their parts of the weight of those rows; none if the rows had no weights
 * @param numbers of the classes, by their keys
 * @param threshold for a binary task, the probability above which class 1 is predicted; null to
 *     predict the likelier class
 */
public record ClassLabel(
    String name,
    Task task,
    List<String> classes,
    List<Long> counts,
    List<Double> shares,
    Map<String, Integer> numbers,
    @Nullable Double threshold)
    implements Label {
  /** With no more classes than this, a label that is none of them is more likely a misspelling. */
  static final int FEW_CLASSES = 20;

  public ClassLabel(String name, Task task, List<String> classes, List<Long> counts) {
    this(name, task, classes, counts, List.of());
  }

  public ClassLabel(
      String name, Task task, List<String> classes, List<Long> counts, List<Double> shares) {
    this(
        name,
        task,
        List.copyOf(classes),
        List.copyOf(counts),
        List.copyOf(shares),
        new HashMap<>(),
        null);
    Require.that(shares.isEmpty() || shares.size() == classes.size(), "each class needs a share");
    Require.that(counts.size() == classes.size(), "each class needs a count");

    classes.forEach(each -> numbers.put(Cells.key(each), numbers.size()));
    boolean countFits = task == Task.BINARY ? classes.size() == 2 : classes.size() >= 2;
    String these = classes.size() == 1 ? "one class " : classes.size() + " classes ";
    Require.that(
        countFits && numbers.size() == classes.size(),
        "a "
            + task
            + " task cannot have the "
            + these
            + Spelling.list(classes)
            + (classes.size() == 1
                ? ", which is all that column "
                    + Spelling.quote(name)
                    + " has. An empty cell is missing, and no class."
                : ""));
  }

  /** The classes 0 to {@code count - 1}. */
  public static List<String> numbered(int count) {
    return IntStream.range(0, count).mapToObj(Integer::toString).toList();
  }

  static ClassLabel fromJson(Setting json) {
    ClassLabel label =
        new ClassLabel(
            json.get("name").text(),
            Task.read(json.get("task")),
            json.get("classes").texts(),
            json.get("counts").list().stream().map(Setting::whole).toList(),
            json.get("shares").list().stream().map(Setting::number).toList());
    Setting threshold = json.get("threshold");
    return threshold.isPresent() ? label.withThreshold(threshold.number()) : label;
  }

  public ClassLabel withThreshold(double value) {
    Require.that(task == Task.BINARY, "only a binary label has a threshold");
    return new ClassLabel(
        name, task, classes, counts, shares, numbers, Require.fraction("threshold", value));
  }

  /** The probability above which a binary task's positive class is predicted. */
  public double effectiveThreshold() {
    return Objects.requireNonNullElse(threshold, 0.5);
  }

  /** For each row of a binary task's outputs, a number that is above 0 if class 1 is predicted. */
  public Tensor margins(Tensor output) {
    Tensor rows = output.reshape(output.size(0), -1).to(DType.FLOAT64);
    return answers(rows).select(1, 1).sub(effectiveThreshold());
  }

  /** The number of the class that a row's answer stands for. */
  public int predicted(double[] answer) {
    return threshold == null ? likeliest(answer) : answer[1] > threshold ? 1 : 0;
  }

  static List<Metric> metrics() {
    return List.of(
        Metrics.accuracy(),
        Metrics.precision(),
        Metrics.recall(),
        Metrics.f1(),
        Metrics.auc(),
        Metrics.averagePrecision(),
        Metrics.logLoss(),
        Metrics.groupAuc(),
        Metrics.topK(5));
  }

  /** The class with the highest probability; the first of equals. */
  public static int likeliest(double[] probabilities) {
    int best = 0;
    for (int each = 1; each < probabilities.length; each++) {
      best = probabilities[each] > probabilities[best] ? each : best;
    }
    return best;
  }

  /** Of a row's answer, the probability of the positive class or, if none is, of the likeliest. */
  public double probability(double[] answer) {
    return answer[task == Task.BINARY ? 1 : likeliest(answer)];
  }

  @Override
  public List<String> losses(int outputs) {
    return List.of(outputs == 1 ? "binary_cross_entropy" : "cross_entropy");
  }

  @Override
  public Tensor answers(Tensor rows) {
    return (rows.size(1) == 1 ? Tensor.cat(List.of(rows.zerosLike(), rows), 1) : rows).softmax(1);
  }

  @Override
  public Tensor average(Tensor outputs) {
    return outputs.size(2) == 1
        ? logSigmoid(outputs).logSumExp(0).sub(logSigmoid(outputs.neg()).logSumExp(0))
        : outputs.logSoftmax(2).logSumExp(0).sub(Math.log((double) outputs.size(0)));
  }

  @Override
  public Value average(Value outputs) {
    return outputs.size(2) == 1
        ? logSumExp(Aten.like("log_sigmoid.out", outputs.contiguous()))
            .sub(logSumExp(Aten.like("log_sigmoid.out", outputs.mul(-1).contiguous())))
        : logSumExp(outputs.logSoftmax(2)).add(-Math.log((double) outputs.size(0)));
  }

  private static Value logSumExp(Value members) {
    Undescribed.unless(!members.needsGradient(), "an average of models is being trained");
    return Aten.call(
        "logsumexp.out",
        Geometry.contiguous(DType.FLOAT32, members.size(1), members.size(2)),
        members,
        0,
        false);
  }

  private static Tensor logSigmoid(Tensor logits) {
    return Tensor.call("log_sigmoid", logits).get(0);
  }

  @Override
  public double prediction(double[] answer) {
    return predicted(answer);
  }

  @Override
  public List<AnswerColumn> answerColumns(String suffix, boolean allProbabilities) {
    List<AnswerColumn> columns = new ArrayList<>();
    boolean whole = classes.stream().allMatch(each -> each.matches("0|-?[1-9]\\d{0,17}"));
    BiConsumer<double[], ValuesBuilder> cell =
        whole
            ? (answer, out) -> out.addWhole(Long.parseLong(classes.get(predicted(answer))))
            : (answer, out) -> out.add(classes.get(predicted(answer)));
    columns.add(new AnswerColumn("prediction" + suffix, whole ? Long.class : String.class, cell));
    columns.add(AnswerColumn.of("probability" + suffix, this::probability));
    for (int i = 0; allProbabilities && i < classes.size(); i++) {
      int number = i;
      String header = "probability" + suffix + "_" + classes.get(i);
      columns.add(AnswerColumn.of(header, answer -> answer[number]));
    }
    return columns;
  }

  @Override
  public double[] constantOutput(int outputs) {
    double[] sizes =
        (shares.isEmpty() ? counts : shares).stream().mapToDouble(Number::doubleValue).toArray();
    // A class of no size gets half a row, or else its loss would be infinite.
    double half = 0.5 / (shares.isEmpty() ? 1 : counts.stream().mapToLong(Long::longValue).sum());
    double[] logits = Arrays.stream(sizes).map(size -> Math.log(size > 0 ? size : half)).toArray();
    return outputs == 1 ? new double[] {logits[1] - logits[0]} : logits;
  }

  @Override
  public DType type() {
    return DType.INT64;
  }

  @Override
  public int outputs() {
    return task == Task.BINARY ? 1 : classes.size();
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(
        values, (cell, bytes) -> bytes.putLong(cell == null ? 0 : numberOf(cell, out, false)));
  }

  @Override
  public void encodeToScore(Values values, ColumnOutput out) {
    boolean open = classes.size() > FEW_CLASSES;
    out.encodeCells(
        values, (cell, bytes) -> bytes.putLong(cell == null ? 0 : numberOf(cell, out, open)));
  }

  private int numberOf(Object cell, ColumnOutput out, boolean mayBeUnseen) {
    Integer number = numbers.get(Cells.key(cell));
    if (number != null) {
      if (counts.get(number) == 0) {
        out.note(CellIssue.UNTRAINED_LABEL);
      }
      return number;
    } else if (mayBeUnseen) {
      out.note(CellIssue.UNSEEN_LABEL);
      return Labels.UNSEEN;
    }
    String text = Cells.text(cell);
    String problem =
        isNumbered() && text.matches("-?[0-9]+")
            ? "is out of range: the model has %s classes, 0 to %s"
                .formatted(classes.size(), classes.size() - 1)
            : "is not among those seen in training (" + quoted() + "). Map it with data.label_map.";
    throw new BadCell(name, "the label " + Spelling.quote(text) + " " + problem);
  }

  @Override
  public String summary() {
    if (task == Task.BINARY) {
      return "label, binary, with " + Spelling.quote(classes.get(1)) + " as the positive class";
    }
    return "label, "
        + classes.size()
        + " classes: "
        + (isNumbered() ? "0 to " + (classes.size() - 1) : quoted());
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = Json.object().put("name", name).put("task", task.toString());
    classes.forEach(json.putArray("classes")::add);
    counts.forEach(json.putArray("counts")::add);
    if (!shares.isEmpty()) {
      shares.forEach(json.putArray("shares")::add);
    }
    return threshold == null ? json : json.put("threshold", threshold);
  }

  private boolean isNumbered() {
    return classes.equals(numbered(classes.size()));
  }

  private String quoted() {
    return Spelling.list(classes.stream().map(Spelling::quote).toList());
  }
}
