/**
 * The services' public API. It may import all of the core and jobs, and its own {@code internal}
 * packages.
 */
@NullMarked
package dev.lockstep.services;

import org.jspecify.annotations.NullMarked;
