/**
 * What layers share with the training step, below the API: modes, where weights lie, and changes to
 * buffers. Imports {@code tensor}.
 */
@NullMarked
package dev.lockstep.nn.internal;

import org.jspecify.annotations.NullMarked;
