/** What {@code model.json} describes, and how it is read and written. Not API. */
@NullMarked
package dev.lockstep.model.internal;

import org.jspecify.annotations.NullMarked;
