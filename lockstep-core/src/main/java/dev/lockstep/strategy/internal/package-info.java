/** The step of replicas that share one copy of the weights. Not API. */
@NullMarked
package dev.lockstep.strategy.internal;

import org.jspecify.annotations.NullMarked;
