package dev.lockstep.files.internal.parquet;

import java.util.List;
import org.apache.parquet.format.SchemaElement;

/**
 * A part of a file's schema, whichever of Parquet's layouts it was written in.
 *
 * @param path its name after those of the structs around it, for messages
 * @param definition the definition level from which it is not null
 * @param repetition how many lists hold it, a list itself included
 * @param children a struct's fields, a list's element, or a map's struct of a key and a value
 * @param firstLeaf its values lie in the file's leaves from this one up to {@code endLeaf}
 */
record Field(
    SchemaElement element,
    String path,
    Kind kind,
    int definition,
    int repetition,
    List<Field> children,
    int firstLeaf,
    int endLeaf) {
  enum Kind {
    LEAF,
    STRUCT,
    LIST,
    MAP,
    /** Spark ML's vector: a struct of a type, a size, indices and values. */
    VECTOR,
    /** Semi-structured values in an encoding of their own. */
    VARIANT
  }

  String name() {
    return element.name;
  }

  Field child(int index) {
    return children.get(index);
  }
}
