/**
 * Writes a model as one ONNX file: its columns' encoding, its network's nodes, and its answers.
 * Imports the cells, the columns and the networks.
 */
@NullMarked
package dev.lockstep.model.internal.export;

import org.jspecify.annotations.NullMarked;
