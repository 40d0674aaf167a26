/**
 * Tensors, the scopes that free them, gradients, and the safetensors format. The only package that
 * imports libtorch's binding; it imports no other layer of Lockstep.
 */
@NullMarked
package dev.lockstep.tensor;

import org.jspecify.annotations.NullMarked;
