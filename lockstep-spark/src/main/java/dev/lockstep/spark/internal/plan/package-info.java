/**
 * Puts a function of many rows at once into Spark's query plans. It knows nothing of models, and is
 * the only user of Catalyst's trees.
 */
@NullMarked
package dev.lockstep.spark.internal.plan;

import org.jspecify.annotations.NullMarked;
