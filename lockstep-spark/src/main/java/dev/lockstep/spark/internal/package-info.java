/** Takes a fit from a DataFrame to a run folder: the survey, the staging, and each rank's part. */
@NullMarked
package dev.lockstep.spark.internal;

import org.jspecify.annotations.NullMarked;
