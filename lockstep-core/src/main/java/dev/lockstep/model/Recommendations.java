package dev.lockstep.model;

import java.util.List;

/**
 * What a {@link Recommender} has for one user.
 *
 * @param items the best first
 * @param scores for each item. They compare one user's items, and are no probabilities.
 * @param unknown how many items of the history the model does not know, and has passed over
 */
public record Recommendations(List<String> items, List<Double> scores, int unknown) {}
