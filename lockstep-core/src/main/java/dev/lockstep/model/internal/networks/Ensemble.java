package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import java.util.List;
import java.util.function.Supplier;

/**
 * The default architecture, an {@link EnsembleNetwork}. The sizes that a job leaves open come from
 * its {@link EnsembleSizing}.
 */
final class Ensemble implements Architecture {
  static final String TYPE = "ensemble";
  static final String MEMBERS = "members";

  private static final int MOST_MEMBERS = 1024;
  private static final int MOST_EMBEDDING = 1 << 20;

  private static final String DEFAULTS =
      """
      {"optimizer": {"type": "adamw"}}
      """;

  private static final String SEARCH_SPACE =
      """
      {"model.hidden": [[128, 128], [256, 256], [256, 256, 256], [384, 384]],
       "model.dropout": {"low": 0, "high": 0.4, "step": 0.05},
       "model.embedding_dim": [4, 8, 16]}
      """;

  /** Those of each member. */
  record Sizes(int members, int embedding, List<Integer> hidden, double dropout) {}

  private final Sizes sizes;

  Ensemble(Setting model) {
    Setting members = model.option(MEMBERS).atMost(MOST_MEMBERS);
    Setting embedding = model.option("embedding_dim").atMost(MOST_EMBEDDING);
    Setting hidden = model.option("hidden");
    Setting dropout = model.option("dropout");
    // Until the table is known, an open size is no part of the resolved job.
    sizes =
        new Sizes(
            members.isPresent() ? members.count(1) : 1,
            embedding.isPresent() ? embedding.count(1) : 1,
            hidden.isPresent() ? hidden.counts(1, List.of()) : List.of(),
            dropout.isPresent()
                ? dropout.checked(() -> Require.belowOne("it", dropout.number()))
                : 0);
  }

  /** The width of a member's first layer's input. */
  static long inputs(Features features, int embedding, int outputs) {
    long embedded =
        (long) features.bins().size()
            + features.of(Categorical.class).size()
            + features.of(SequenceColumn.class).size();
    return embedded * embedding
        + (stacksTexts(features)
            ? DenseInputs.widthOf(features.withoutNGrams()) + outputs
            : DenseInputs.widthOf(features));
  }

  /** Whether it has texts, and other columns that {@link TextFolds} must keep them from. */
  static boolean stacksTexts(Features features) {
    int texts = features.of(NGramColumn.class).size();
    return texts > 0 && texts < features.columns().size();
  }

  /** The rows of all categories' tables. */
  static long ids(Features features) {
    return features.of(Categorical.class).stream()
        .mapToLong(column -> column.vocabulary().size())
        .sum();
  }

  @Override
  public Supplier<Module> factory(Features features, List<Label> labels) {
    return () -> new EnsembleNetwork(sizes, features, labels);
  }

  @Override
  public LossFunction loss(Label label, LossFunction usual) {
    return new MembersLoss(usual);
  }

  @Override
  public boolean binsNumbers() {
    return true;
  }

  @Override
  public boolean resistsUnrelatedText() {
    return true;
  }

  @Override
  public boolean runsEncoders() {
    return true;
  }

  @Override
  public ObjectNode defaults() {
    return (ObjectNode) Json.parse(DEFAULTS);
  }

  @Override
  public ObjectNode defaults(Workload work) {
    return new EnsembleSizing(work).defaults();
  }

  @Override
  public ObjectNode searchSpace() {
    return (ObjectNode) Json.parse(SEARCH_SPACE);
  }
}
