/**
 * Keeps a run folder's latest model loaded, and takes concurrent queries through it in batches. It
 * knows no protocol.
 */
@NullMarked
package dev.lockstep.serving.internal.batching;

import org.jspecify.annotations.NullMarked;
