/** Which cores a process may use, and how it lays its work out on them. Imports no other layer. */
@NullMarked
package dev.lockstep.cluster;

import org.jspecify.annotations.NullMarked;
