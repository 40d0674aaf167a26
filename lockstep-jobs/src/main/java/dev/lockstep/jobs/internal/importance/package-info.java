/** How much a model relies on each of its columns. Imports only the core and {@code scoring}. */
@NullMarked
package dev.lockstep.jobs.internal.importance;

import org.jspecify.annotations.NullMarked;
