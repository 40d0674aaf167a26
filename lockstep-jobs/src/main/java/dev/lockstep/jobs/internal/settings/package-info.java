/** A job file and its sections, checked before any data is read. */
@NullMarked
package dev.lockstep.jobs.internal.settings;

import org.jspecify.annotations.NullMarked;
