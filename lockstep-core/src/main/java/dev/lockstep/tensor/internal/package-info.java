/** Loads libtorch and sets up its threads, allocator and generators. Not API. */
@NullMarked
package dev.lockstep.tensor.internal;

import org.jspecify.annotations.NullMarked;
