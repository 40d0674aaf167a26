/** What the operating system says about this process. Not API. */
@NullMarked
package dev.lockstep.cluster.internal;

import org.jspecify.annotations.NullMarked;
