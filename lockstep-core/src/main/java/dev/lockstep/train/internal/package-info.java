/**
 * What the trainer shares with parameter servers and evaluators. It lies below {@code train}. Not
 * API.
 */
@NullMarked
package dev.lockstep.train.internal;

import org.jspecify.annotations.NullMarked;
