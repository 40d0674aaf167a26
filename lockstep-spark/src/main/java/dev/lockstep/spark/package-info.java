/**
 * Training inside a Spark cluster: {@link dev.lockstep.spark.LockstepEstimator} for a DataFrame,
 * and {@link dev.lockstep.spark.SparkLaunch} for a function. It may import jobs and all below.
 */
@NullMarked
package dev.lockstep.spark;

import org.jspecify.annotations.NullMarked;
