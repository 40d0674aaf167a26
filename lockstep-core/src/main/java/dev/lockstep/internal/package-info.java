/** Plumbing that all layers share. Not API. Imports only the root package. */
@NullMarked
package dev.lockstep.internal;

import org.jspecify.annotations.NullMarked;
