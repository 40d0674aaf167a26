/**
 * Tensors, the scopes that free them, gradients, and safetensors files. With {@code comm}, the only
 * layer that uses libtorch's binding. Imports its own internal packages, except {@code ops}.
 */
@NullMarked
package dev.lockstep.tensor;

import org.jspecify.annotations.NullMarked;
