/** Encodes a job's tables as cached blocks of tensors. Imports {@code survey} and {@code table}. */
@NullMarked
package dev.lockstep.jobs.internal.staging;

import org.jspecify.annotations.NullMarked;
