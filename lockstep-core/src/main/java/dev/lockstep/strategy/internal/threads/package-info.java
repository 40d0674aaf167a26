/** The threads of the replicas: where they meet, and their deadline. It knows of no weights. */
@NullMarked
package dev.lockstep.strategy.internal.threads;

import org.jspecify.annotations.NullMarked;
