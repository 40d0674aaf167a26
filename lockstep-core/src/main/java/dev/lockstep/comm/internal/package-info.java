/** How ranks meet, watch each other and exchange tensors over Gloo. Not API. */
@NullMarked
package dev.lockstep.comm.internal;

import org.jspecify.annotations.NullMarked;
