/** How rows are ordered, read ahead and held for streams, below the API. Imports {@code tensor}. */
@NullMarked
package dev.lockstep.data.internal;

import org.jspecify.annotations.NullMarked;
