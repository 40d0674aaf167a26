/** How the workers' gradients become one update. Imports nn, optim, comm and what is below them. */
@NullMarked
package dev.lockstep.strategy;

import org.jspecify.annotations.NullMarked;
