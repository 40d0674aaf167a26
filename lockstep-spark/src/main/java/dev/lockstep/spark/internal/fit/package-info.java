/**
 * Takes a fit from a DataFrame to a run folder: the survey, the staging, and each rank's part. It
 * may import all other packages of {@code spark.internal}.
 */
@NullMarked
package dev.lockstep.spark.internal.fit;

import org.jspecify.annotations.NullMarked;
