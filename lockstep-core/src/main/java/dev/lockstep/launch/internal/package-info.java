/**
 * The launcher's side of starting, watching and restarting ranks. Imports its agent, comm and
 * cluster, and not the API above it.
 */
@NullMarked
package dev.lockstep.launch.internal;

import org.jspecify.annotations.NullMarked;
