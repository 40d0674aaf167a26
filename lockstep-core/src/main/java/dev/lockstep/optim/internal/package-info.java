/** What the trainer tells the optimizers beyond their public arguments. */
@NullMarked
package dev.lockstep.optim.internal;

import org.jspecify.annotations.NullMarked;
