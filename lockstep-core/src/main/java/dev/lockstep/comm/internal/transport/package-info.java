/** Moves tensors between ranks. */
@NullMarked
package dev.lockstep.comm.internal.transport;

import org.jspecify.annotations.NullMarked;
