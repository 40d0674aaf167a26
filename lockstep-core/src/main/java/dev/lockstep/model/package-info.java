/**
 * The saved model: its weights, its architecture, and the encoders of its columns. Imports {@code
 * data}, {@code metrics}, {@code nn} and {@code tensor}.
 */
@NullMarked
package dev.lockstep.model;

import org.jspecify.annotations.NullMarked;
