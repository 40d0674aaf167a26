package dev.lockstep.model.internal.recommend;

/** An id of a {@link Catalogue}, with its score for one user. */
public record ScoredItem(int id, double score) {}
