/**
 * What the other layers do with tensors and users need not: placing, mixed precision, raw bytes,
 * scripts and shards. Imports the rest of {@code tensor}.
 */
@NullMarked
package dev.lockstep.tensor.internal.ops;

import org.jspecify.annotations.NullMarked;
