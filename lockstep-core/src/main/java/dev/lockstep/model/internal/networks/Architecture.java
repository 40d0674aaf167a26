package dev.lockstep.model.internal.networks;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.columns.Target;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Supplier;

/**
 * A job's {@code model} section, checked but not yet fitted to any columns. Each has a line in
 * {@link Architectures}.
 */
public interface Architecture {
  /** Builds the module, as often as it is called. It takes the inputs that the features name. */
  Supplier<Module> factory(Features features, List<Label> labels);

  /** How many outputs the section itself fixes for these columns; empty if it follows the label. */
  default OptionalInt outputs(Features features) {
    return OptionalInt.empty();
  }

  default ModelSpec fit(Features features, List<Label> labels) {
    int outputs = outputs(features).orElse(Target.outputs(labels));
    Supplier<Module> modules = Heads.over(factory(features, labels), labels);
    return new ModelSpec(this, features, labels, outputs, modules);
  }

  /** What a label's output is trained and scored by, in place of the job's or the task's loss. */
  default LossFunction loss(Label label, LossFunction usual) {
    return usual;
  }

  /** Sections of a job, such as {@code optimizer}, with the keys that it has other defaults for. */
  default ObjectNode defaults() {
    return Json.object();
  }

  /** Further defaults, which follow from the table. The run keeps them if it is resumed. */
  default ObjectNode defaults(Workload work) {
    return Json.object();
  }

  /** Whether its numeric columns are to have {@link Bins}. */
  default boolean binsNumbers() {
    return false;
  }

  /** Whether a text that says nothing of the label does it no harm, so that one may be inferred. */
  default boolean resistsUnrelatedText() {
    return false;
  }

  /** Whether a row that lacks some of several labels is kept, and counts for those that it has. */
  default boolean takesPartialLabels() {
    return false;
  }

  /** Whether its module holds the networks that columns bring. */
  default boolean runsEncoders() {
    return false;
  }

  /** What a search tries by default beside the optimizer's keys, as in a {@code tune.space}. */
  default ObjectNode searchSpace() {
    return Json.object();
  }

  /** Whether the user's code builds the module, and so decides its size and those of its tables. */
  default boolean isUserCode() {
    return false;
  }

  /** Writes the script of a module from {@link #factory}, if it has one. */
  default void saveCode(Module module, Path file) {}
}
