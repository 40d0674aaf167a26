/** The exceptions that every other package throws. Imports only {@code internal.text}. */
@NullMarked
package dev.lockstep;

import org.jspecify.annotations.NullMarked;
