/** How the processes of a job meet, and learn that one is gone. It needs no libtorch. */
@NullMarked
package dev.lockstep.comm.internal.membership;

import org.jspecify.annotations.NullMarked;
