/**
 * A model as nodes with shapes. Each operation knows its gradient, and the kernel that computes it.
 * Imports {@code tensor}.
 */
@NullMarked
package dev.lockstep.graph.internal;

import org.jspecify.annotations.NullMarked;
