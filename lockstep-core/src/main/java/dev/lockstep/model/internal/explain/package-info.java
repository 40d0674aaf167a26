/**
 * Asks a model what it would answer if a column had another value. Imports the cells, the columns
 * and the networks.
 */
@NullMarked
package dev.lockstep.model.internal.explain;

import org.jspecify.annotations.NullMarked;
