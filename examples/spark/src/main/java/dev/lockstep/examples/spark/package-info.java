/** A Spark application that uses the library. */
@NullMarked
package dev.lockstep.examples.spark;

import org.jspecify.annotations.NullMarked;
