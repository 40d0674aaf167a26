/** What layers, losses and the training step share. Not API. */
@NullMarked
package dev.lockstep.nn.internal;

import org.jspecify.annotations.NullMarked;
