/**
 * How the gradients of all workers are added up. It may import {@code weights} and {@code threads}.
 */
@NullMarked
package dev.lockstep.strategy.internal.reduce;

import org.jspecify.annotations.NullMarked;
