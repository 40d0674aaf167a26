/**
 * Reads Kafka's topics for {@code jobs}: a sample to fit the columns on, and each rank's partitions
 * as a stream whose offsets a checkpoint holds. It parses records with {@code files}.
 */
@NullMarked
package dev.lockstep.kafka.internal;

import org.jspecify.annotations.NullMarked;
