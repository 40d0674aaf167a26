/**
 * How ranks find rank 0, prove that they belong, and learn of each other. Imports membership and
 * transport.
 */
@NullMarked
package dev.lockstep.comm.internal.rendezvous;

import org.jspecify.annotations.NullMarked;
