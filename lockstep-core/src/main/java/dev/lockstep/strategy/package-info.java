/**
 * How the gradients of all workers become one update. Imports {@code optim}, {@code nn}, {@code
 * cluster} and {@code tensor}.
 */
@NullMarked
package dev.lockstep.strategy;

import org.jspecify.annotations.NullMarked;
