/** The folder that a run writes, and who holds it. */
@NullMarked
package dev.lockstep.jobs.internal.folder;

import org.jspecify.annotations.NullMarked;
