/** The {@code lockstep} command: parsing and printing. Not API. It may import all but Spark. */
@NullMarked
package dev.lockstep.cli;

import org.jspecify.annotations.NullMarked;
