/**
 * A job file and its sections, checked before any data is read, and what a checkpoint keeps of
 * them. Imports {@code survey}, {@code table}, {@code scoring} and {@code report}.
 */
@NullMarked
package dev.lockstep.jobs.internal.settings;

import org.jspecify.annotations.NullMarked;
