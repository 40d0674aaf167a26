package dev.lockstep.model.internal.files;

import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.explain.ColumnEffects;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ModulePool;
import dev.lockstep.model.internal.networks.ScriptedArchitecture;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A job's saved model, ready to predict. Any number of threads may use it. */
public final class LoadedModel {
  /**
   * What a model says of a batch.
   *
   * @param byLabel each row's {@linkplain Label#answers answer}
   * @param effects for each label and row, the largest; empty if none were asked for
   */
  public record Answered(
      List<List<double[]>> byLabel,
      List<List<List<ColumnEffects.Effect>>> effects,
      List<CellIssue.Rows> issues) {}

  public final ModelSpec spec;
  public final Inference inference;
  public final Cleaning cleaning;

  /** The caller closes it. */
  public final ModulePool modules;

  private final UnaryOperator<Chunk> clean;

  /** Made when first wanted. Threads that race make equal ones. */
  private volatile @Nullable ColumnEffects effects;

  /** {@code spec} is {@linkplain SavedModel#spec the saved one}, or built by the user's code. */
  public LoadedModel(SavedModel saved, ModelSpec spec) {
    this.spec = spec;
    inference = new Inference(spec, null);
    cleaning = new Cleaning(saved.root().get("job").get("data"));
    clean = cleaning.of(spec.features().names());
    // A script's file may be gone, or another, by the time that a twin is wanted.
    modules =
        new ModulePool(
            saved.load(spec.factory().get()),
            spec.architecture() instanceof ScriptedArchitecture ? null : spec.factory());
  }

  /** Cleans and encodes a batch of the features' raw cells, and refuses any that is bad. */
  public EncodedRows encode(Chunk raw) {
    return inference.encode(List.of(clean.apply(raw)));
  }

  /**
   * Takes a batch through {@code forward}, one of the modules', and finds so many effects on each
   * answer.
   */
  public Answered answer(EncodedRows rows, int count, UnaryOperator<Tensors> forward) {
    List<List<double[]>> answers =
        inference.run(rows, forward, (outputs, none) -> spec.answers(outputs));
    return new Answered(
        answers,
        count == 0 ? List.of() : effects().largest(count, rows, answers, forward),
        rows.issues());
  }

  private ColumnEffects effects() {
    ColumnEffects known = effects;
    if (known == null) {
      known = new ColumnEffects(spec);
      effects = known;
    }
    return known;
  }
}
