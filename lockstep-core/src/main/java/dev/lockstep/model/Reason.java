package dev.lockstep.model;

/**
 * A column that moved a row's answer.
 *
 * @param effect the {@linkplain Prediction#probability probability}, or a regression's value, less
 *     what it would be if the row had typical values in this column
 */
public record Reason(String column, double effect) {}
