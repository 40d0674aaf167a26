/** Loads libtorch and its BLAS, sets their threads, and finds the GPUs. Imports no other layer. */
@NullMarked
package dev.lockstep.tensor.internal.loading;

import org.jspecify.annotations.NullMarked;
