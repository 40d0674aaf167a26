/** The exceptions that every other package throws. Imports no other package of Lockstep. */
@NullMarked
package dev.lockstep;

import org.jspecify.annotations.NullMarked;
