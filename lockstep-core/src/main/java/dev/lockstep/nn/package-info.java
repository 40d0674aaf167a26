/**
 * Modules, layers and losses, with PyTorch's parameter names, shapes and initialisation. Imports
 * {@code tensor}.
 */
@NullMarked
package dev.lockstep.nn;

import org.jspecify.annotations.NullMarked;
