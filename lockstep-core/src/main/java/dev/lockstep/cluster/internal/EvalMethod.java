package dev.lockstep.cluster.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.util.Arrays;
import java.util.List;

/** Who validates during training. */
public enum EvalMethod {
  /** All trainers together. */
  ALL,
  /** Nobody. */
  NONE,
  /** The first trainer. */
  MASTER,
  /** A task of its own, from the checkpoints. */
  SEPARATE;

  public static EvalMethod parse(String text) {
    List<String> known = Arrays.stream(values()).map(Setting::spell).toList();
    Require.that(
        known.contains(text),
        "eval_method cannot be " + Spelling.quote(text) + ". " + Spelling.hint(text, known));
    return values()[known.indexOf(text)];
  }
}
