/** Job files, and running them. Imports the core, and reaches file readers through a service. */
@NullMarked
package dev.lockstep.jobs;

import org.jspecify.annotations.NullMarked;
