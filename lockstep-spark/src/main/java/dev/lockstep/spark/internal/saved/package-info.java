/**
 * Keeps models and params on any Hadoop file system. It imports no other package of {@code spark}.
 */
@NullMarked
package dev.lockstep.spark.internal.saved;

import org.jspecify.annotations.NullMarked;
