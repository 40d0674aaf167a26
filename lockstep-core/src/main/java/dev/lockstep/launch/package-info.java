/**
 * Starts a job's processes on this host or others, and supervises them. May import all of the core.
 */
@NullMarked
package dev.lockstep.launch;

import org.jspecify.annotations.NullMarked;
