/**
 * Turns the bodies of MLflow's protocol and the Open Inference Protocol into queries, and answers
 * into bodies. It imports {@code batching}, and knows no connection.
 */
@NullMarked
package dev.lockstep.serving.internal.protocol;

import org.jspecify.annotations.NullMarked;
