/**
 * From a table of events to each user's history, on disk. It may import {@code settings} and the
 * packages before that.
 */
@NullMarked
package dev.lockstep.jobs.internal.events;

import org.jspecify.annotations.NullMarked;
