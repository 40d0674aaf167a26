/**
 * Turns a graph into a fixed list of kernels on fixed memory: differentiates, fuses, lays out and
 * binds. Imports {@code graph.internal} and {@code tensor}.
 */
@NullMarked
package dev.lockstep.graph.internal.plan;

import org.jspecify.annotations.NullMarked;
