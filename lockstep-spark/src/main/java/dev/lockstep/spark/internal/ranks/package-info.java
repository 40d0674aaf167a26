/** Starts ranks from a Spark driver, and keeps in touch with them. It imports only core. */
@NullMarked
package dev.lockstep.spark.internal.ranks;

import org.jspecify.annotations.NullMarked;
