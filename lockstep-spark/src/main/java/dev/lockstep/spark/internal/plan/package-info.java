/**
 * Puts a function of many rows at once into Spark's query plans. It is the only user of Catalyst's
 * trees, and imports nothing of Lockstep.
 */
@NullMarked
package dev.lockstep.spark.internal.plan;

import org.jspecify.annotations.NullMarked;
