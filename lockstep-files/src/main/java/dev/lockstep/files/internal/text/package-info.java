/**
 * Reads and writes delimited text, and reads JSON lines, for {@code jobs}. It imports no other
 * format.
 */
@NullMarked
package dev.lockstep.files.internal.text;

import org.jspecify.annotations.NullMarked;
