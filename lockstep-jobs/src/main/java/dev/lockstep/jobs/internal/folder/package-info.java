/** The folder that a run writes, and who holds it. Imports {@code settings} and {@code report}. */
@NullMarked
package dev.lockstep.jobs.internal.folder;

import org.jspecify.annotations.NullMarked;
