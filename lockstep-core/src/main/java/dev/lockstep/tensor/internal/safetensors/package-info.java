/** The safetensors format, as bytes. Lies below the API, and imports {@code tensor.internal}. */
@NullMarked
package dev.lockstep.tensor.internal.safetensors;

import org.jspecify.annotations.NullMarked;
