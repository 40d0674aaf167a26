/** The files of a saved model, and loading them. It may import the other parts of the model. */
@NullMarked
package dev.lockstep.model.internal.files;

import org.jspecify.annotations.NullMarked;
