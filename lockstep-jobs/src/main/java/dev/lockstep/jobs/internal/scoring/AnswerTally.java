package dev.lockstep.jobs.internal.scoring;

import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * A trained model's answers beside the labels, for a threshold and for the report. Its memory does
 * not grow with the rows, and which rows it sees depends on neither the clock nor the layout.
 */
public final class AnswerTally {
  /** Small, since activations may be far larger than the inputs. */
  private static final int BATCH_ROWS = 256;

  private final ModelSpec spec;
  private final Target target;
  private final long mostRows;
  private final List<LabelTally> labels;

  /** By label, the rows that count for it. */
  private final long[] counted;

  private long rows;
  private long offered;

  /** Of a dataset with more than {@code mostRows}, it takes a random sample of that many. */
  public AnswerTally(ModelSpec spec, Target target, long mostRows) {
    this.spec = spec;
    this.target = target;
    this.mostRows = mostRows;
    labels = spec.labels().stream().map(LabelTally::of).toList();
    counted = new long[labels.size()];
  }

  /**
   * Runs a trained module on these rows. Several pairs may be added, such as each fold's model with
   * the rows that it did not train on.
   */
  public AnswerTally add(Module module, Dataset data) {
    return add(module, data, () -> {});
  }

  /** {@code progress} runs before each batch. */
  public AnswerTally add(Module module, Dataset data, Runnable progress) {
    offered += data.size();
    if (data.size() == 0) {
      return this;
    }
    int batchRows = Math.min(BATCH_ROWS, new Inference(spec, null).batchRows());
    BatchPlan plan =
        data.size() <= mostRows
            ? BatchPlan.inOrder(data.size(), batchRows)
            : BatchPlan.shuffled(data.size(), batchRows, 0);
    new Modes(module).suspendTraining();
    boolean remote = !RemoteTable.in(module).isEmpty();
    long left = Math.min(data.size(), mostRows);
    for (long step = 0; left > 0; step++, left -= batchRows) {
      progress.run();
      try (Scope scope = Scope.open()) {
        Batch batch = data.read(Arrays.copyOf(plan.rows(0, step), (int) Math.min(left, batchRows)));
        if (remote) {
          RemoteTable.showRowsFor(module, batch.inputs());
        }
        add(Autograd.withoutGradients(() -> module.forward(batch.inputs())), batch.labels());
      }
    }
    return this;
  }

  private void add(Tensors outputs, Tensors truths) {
    List<List<double[]>> answers = spec.answers(outputs);
    for (int i = 0; i < labels.size(); i++) {
      Label label = spec.labels().get(i);
      Tensor values = spec.pick(truths, label);
      double[] actual = label.inUnits(target.plain(values)).toDoubleArray();
      double[] weights = target.weights(values).toDoubleArray();
      for (int row = 0; row < actual.length; row++) {
        labels.get(i).add(answers.get(i).get(row), actual[row], weights[row]);
        counted[i] += target.partial() && weights[row] == 0 ? 0 : 1;
      }
    }
    rows += answers.get(0).size();
  }

  public LabelTally of(Label label) {
    return labels.get(spec.labelNames().indexOf(label.name()));
  }

  /** All that thresholds are chosen from, for a rank whose peers have other rows. */
  public Packet writeBinary(Packet out) {
    out.put(rows).put(offered).put(counted);
    binaryScores().forEach(scores -> scores.write(out));
    return out;
  }

  /** Adds what another has written. */
  public void mergeBinary(Packet.Reader in) {
    rows += in.whole();
    offered += in.whole();
    long[] theirs = in.wholes();
    Arrays.setAll(counted, label -> counted[label] + theirs[label]);
    binaryScores().forEach(scores -> scores.merge(in));
  }

  private Stream<ScoreHistogram> binaryScores() {
    return labels.stream()
        .flatMap(
            each -> each instanceof BinaryTally binary ? Stream.of(binary.scores()) : Stream.of());
  }

  public boolean isWeighted() {
    return target.weight() != null;
  }

  /** How many rows it has seen. */
  public long rows() {
    return rows;
  }

  /** How many of those count for a label, which a row may lack. */
  public long rows(Label label) {
    return counted[spec.labelNames().indexOf(label.name())];
  }

  /** How many rows the datasets had. */
  public long offered() {
    return offered;
  }
}
