/**
 * Architectures, and the modules that they build for fitted columns. It may import {@code
 * encoders}, {@code columns} and {@code cells}.
 */
@NullMarked
package dev.lockstep.model.internal.networks;

import org.jspecify.annotations.NullMarked;
