/**
 * Groups of ranks, on which the API and the trainer run. Imports its subpackages, and not the API.
 */
@NullMarked
package dev.lockstep.comm.internal;

import org.jspecify.annotations.NullMarked;
