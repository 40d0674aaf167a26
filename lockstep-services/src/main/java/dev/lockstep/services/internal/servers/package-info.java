/**
 * Training with parameter servers. The chief registers the tasks and hands out steps; workers pull
 * weights from the servers and push gradients to them. It may import {@code rpc}, and all of the
 * core and jobs.
 */
@NullMarked
package dev.lockstep.services.internal.servers;

import org.jspecify.annotations.NullMarked;
