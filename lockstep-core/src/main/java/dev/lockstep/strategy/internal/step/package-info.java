/**
 * The one training step, and its forward and backward passes. It may import the other parts of the
 * strategy.
 */
@NullMarked
package dev.lockstep.strategy.internal.step;

import org.jspecify.annotations.NullMarked;
