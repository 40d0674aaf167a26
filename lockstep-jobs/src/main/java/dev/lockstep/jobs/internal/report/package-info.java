/** What a run tells of itself: TensorBoard's events, the report, the trace and the bottleneck. */
@NullMarked
package dev.lockstep.jobs.internal.report;

import org.jspecify.annotations.NullMarked;
