/**
 * Intel's oneDNN, which compiles a kernel for each shape and for the CPU at hand. Imports the rest
 * of {@code tensor}.
 */
@NullMarked
package dev.lockstep.tensor.internal.onednn;

import org.jspecify.annotations.NullMarked;
