/** The solver of {@code examples/heat/study.yaml}, and the picture that its test draws. */
@NullMarked
package dev.lockstep.examples.heat;

import org.jspecify.annotations.NullMarked;
