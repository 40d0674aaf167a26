/**
 * What fitting and predicting share: a frame's columns and cells, the user's factories, and the
 * executors' memory. Of Spark's packages it may import {@code plan}.
 */
@NullMarked
package dev.lockstep.spark.internal;

import org.jspecify.annotations.NullMarked;
