/**
 * What a run tells of itself: TensorBoard's events, the report, the trace and the bottleneck. It
 * imports only core, {@code scoring} and {@code importance}.
 */
@NullMarked
package dev.lockstep.jobs.internal.report;

import org.jspecify.annotations.NullMarked;
