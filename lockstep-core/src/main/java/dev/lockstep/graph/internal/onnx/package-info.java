/** Builds an ONNX graph, and encodes it as a file. Imports {@code tensor}. */
@NullMarked
package dev.lockstep.graph.internal.onnx;

import org.jspecify.annotations.NullMarked;
