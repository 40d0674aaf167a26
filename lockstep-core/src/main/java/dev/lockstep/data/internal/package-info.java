/** How rows are ordered and read ahead. Not API. */
@NullMarked
package dev.lockstep.data.internal;

import org.jspecify.annotations.NullMarked;
