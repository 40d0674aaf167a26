package dev.lockstep.model.internal.columns;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.metrics.Metric;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NumericCells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;

/** A regression target. The model learns it standardised. */
public record NumberLabel(String name, Scale scale) implements Label {
  static NumberLabel fromJson(Setting json) {
    return new NumberLabel(json.get("name").text(), Scale.fromJson(json));
  }

  static List<Metric> metrics() {
    return List.of(Metrics.mae(), Metrics.mse(), Metrics.rmse());
  }

  @Override
  public List<String> losses(int outputs) {
    return List.of("mse", "l1", "huber");
  }

  @Override
  public Tensor answers(Tensor rows) {
    return inUnits(rows);
  }

  @Override
  public Tensor average(Tensor outputs) {
    return outputs.mean(0);
  }

  @Override
  public Value average(Value outputs) {
    return outputs.sum(0).mul(1.0 / outputs.size(0));
  }

  @Override
  public double prediction(double[] answer) {
    return answer[0];
  }

  @Override
  public List<AnswerColumn> answerColumns(String suffix, boolean allProbabilities) {
    return List.of(AnswerColumn.of("prediction" + suffix, this::prediction));
  }

  @Override
  public Tensor inUnits(Tensor standardised) {
    return standardised.to(DType.FLOAT64).mul(scale.deviation()).add(scale.mean());
  }

  @Override
  public Task task() {
    return Task.REGRESSION;
  }

  @Override
  public DType type() {
    return DType.FLOAT32;
  }

  @Override
  public int outputs() {
    return 1;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    double[] numbers = NumericCells.of(name, values);
    for (int row = 0; row < numbers.length; row++) {
      if (Double.isInfinite(numbers[row])) {
        throw new BadCell(name, Cells.whyNoNumber(requireNonNull(values.cell(row)))).inRow(row);
      }
      out.putFloat(row, Double.isNaN(numbers[row]) ? 0 : scale.apply(numbers[row]));
    }
  }

  @Override
  public double[] constantOutput(int outputs) {
    return new double[] {0};
  }

  @Override
  public String summary() {
    return "label, regression, " + scale;
  }

  @Override
  public ObjectNode toJson() {
    return scale.addTo(Json.object().put("name", name).put("task", task().toString()));
  }
}
