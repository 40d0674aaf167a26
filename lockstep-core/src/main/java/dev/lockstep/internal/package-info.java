/** Plumbing that all layers share. Not API. Imports only the root package and {@code text}. */
@NullMarked
package dev.lockstep.internal;

import org.jspecify.annotations.NullMarked;
