/** The {@code lockstep} command: nothing but parsing and printing. Not API. */
@NullMarked
package dev.lockstep.cli;

import org.jspecify.annotations.NullMarked;
