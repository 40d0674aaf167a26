/**
 * The networks that columns bring along, each of which turns its column into a vector. It may
 * import {@code columns} and {@code cells}.
 */
@NullMarked
package dev.lockstep.model.internal.encoders;

import org.jspecify.annotations.NullMarked;
