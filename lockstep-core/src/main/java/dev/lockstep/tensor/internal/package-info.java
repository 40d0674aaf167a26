/**
 * What lies below the API's tensors: their native handles, who frees them, and the state of each
 * thread. Imports no other layer.
 */
@NullMarked
package dev.lockstep.tensor.internal;

import org.jspecify.annotations.NullMarked;
