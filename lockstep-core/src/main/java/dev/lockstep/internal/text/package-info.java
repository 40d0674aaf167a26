/** Makes any text safe to show. Not API. Imports no other package of Lockstep. */
@NullMarked
package dev.lockstep.internal.text;

import org.jspecify.annotations.NullMarked;
