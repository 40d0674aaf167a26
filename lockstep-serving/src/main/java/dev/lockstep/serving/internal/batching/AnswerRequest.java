package dev.lockstep.serving.internal.batching;

import org.jspecify.annotations.Nullable;

/**
 * What a request's parameters ask of its answers, as the flags of {@code predict} and {@code
 * recommend} do.
 *
 * @param top 0 unless it is given
 * @param repeats null unless it is given
 */
public record AnswerRequest(
    boolean allProbabilities, int reasons, int top, @Nullable Boolean repeats) {
  public static final AnswerRequest USUAL = new AnswerRequest(false, 0, 0, null);
}
