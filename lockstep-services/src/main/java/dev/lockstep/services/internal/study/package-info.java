/**
 * Studies: rank 0 draws parameters and runs solvers, whose steps reach each rank's buffer while it
 * trains. It may import {@code rpc}, and all of the core and jobs.
 */
@NullMarked
package dev.lockstep.services.internal.study;

import org.jspecify.annotations.NullMarked;
