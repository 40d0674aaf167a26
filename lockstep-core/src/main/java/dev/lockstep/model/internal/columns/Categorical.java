package dev.lockstep.model.internal.columns;

/** A column whose values are looked up in a table. */
public interface Categorical extends Column {

  Vocabulary vocabulary();

  Column with(Vocabulary other);
}
