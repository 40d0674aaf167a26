/**
 * Calls between a job's processes, over Arrow Flight and with the job's token. It knows nothing of
 * what they say, and imports only core.
 */
@NullMarked
package dev.lockstep.services.internal.rpc;

import org.jspecify.annotations.NullMarked;
