/**
 * The data service. Its registry keeps the list of workers, dispatchers give readers their workers
 * and splits, and a reader pulls each batch from a worker, or from another if that one is lost. It
 * may import {@code rpc}, and all of the core.
 */
@NullMarked
package dev.lockstep.services.internal.data;

import org.jspecify.annotations.NullMarked;
