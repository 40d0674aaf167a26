/**
 * Networks that predict a user's next item, their losses, and the ranking of a catalogue. It may
 * import {@code encoders}, {@code columns} and {@code cells}.
 */
@NullMarked
package dev.lockstep.model.internal.recommend;

import org.jspecify.annotations.NullMarked;
