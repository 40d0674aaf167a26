/** Programs that use the library. {@code examples/run} starts them. */
@NullMarked
package dev.lockstep.examples;

import org.jspecify.annotations.NullMarked;
