/** The launcher's side of starting, watching and restarting ranks. Not API. */
@NullMarked
package dev.lockstep.launch.internal;

import org.jspecify.annotations.NullMarked;
