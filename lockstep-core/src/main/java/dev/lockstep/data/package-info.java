/** Datasets, and the plan that says which rows form each step. Imports {@code tensor}. */
@NullMarked
package dev.lockstep.data;

import org.jspecify.annotations.NullMarked;
