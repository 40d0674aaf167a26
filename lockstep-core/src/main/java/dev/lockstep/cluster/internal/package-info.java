/** What the operating system and the launcher say about this process. Imports only its API. */
@NullMarked
package dev.lockstep.cluster.internal;

import org.jspecify.annotations.NullMarked;
