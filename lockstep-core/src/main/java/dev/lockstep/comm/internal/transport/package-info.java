/** Moves tensors between ranks. Imports tensor, and membership, whose failures end its waits. */
@NullMarked
package dev.lockstep.comm.internal.transport;

import org.jspecify.annotations.NullMarked;
