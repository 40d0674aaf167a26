/**
 * Who of a job's processes is there, and how the job has ended. Imports cluster, and needs no
 * libtorch.
 */
@NullMarked
package dev.lockstep.comm.internal.membership;

import org.jspecify.annotations.NullMarked;
