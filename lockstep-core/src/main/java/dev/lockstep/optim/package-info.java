/** Update rules and learning-rate schedules, as immutable values. Imports {@code tensor}. */
@NullMarked
package dev.lockstep.optim;

import org.jspecify.annotations.NullMarked;
