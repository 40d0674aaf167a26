/** The files of checkpoints. Not API. */
@NullMarked
package dev.lockstep.train.internal;

import org.jspecify.annotations.NullMarked;
