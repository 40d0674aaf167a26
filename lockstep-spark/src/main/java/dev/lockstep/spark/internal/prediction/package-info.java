/**
 * Adds a model's answers to a DataFrame. It may import all of {@code spark.internal} but {@code
 * fit}.
 */
@NullMarked
package dev.lockstep.spark.internal.prediction;

import org.jspecify.annotations.NullMarked;
