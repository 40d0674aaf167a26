/**
 * The trainer, and the replicas that it and users' own loops run on. Imports every layer of the
 * core below it.
 */
@NullMarked
package dev.lockstep.train;

import org.jspecify.annotations.NullMarked;
