/**
 * Who decides which processes go on together after a loss or a join: our launcher, or a majority of
 * the ranks. Imports membership.
 */
@NullMarked
package dev.lockstep.comm.internal.regrouping;

import org.jspecify.annotations.NullMarked;
