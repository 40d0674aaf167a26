/**
 * The weights, their optimizer state, and how a gradient changes them. It knows of no other worker.
 */
@NullMarked
package dev.lockstep.strategy.internal.weights;

import org.jspecify.annotations.NullMarked;
