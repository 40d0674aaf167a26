package dev.lockstep.strategy.internal;

/** Gradients, and the factor with which they enter the global sum. */
record Contribution(Gradients gradients, double factor) {}
