/** Collective operations between a job's processes. Imports cluster and tensor. */
@NullMarked
package dev.lockstep.comm;

import org.jspecify.annotations.NullMarked;
