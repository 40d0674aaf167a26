package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import dev.lockstep.files.internal.parquet.Field.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.FieldRepetitionType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Type;

/** The tree of {@link Field}s that a footer lists depth first. */
final class Schema {
  /** So that a level fits a byte. */
  private static final int MOST_LEVELS = 100;

  /** A struct's name is repeated in those of all its fields. */
  private static final int MOST_NAME_CHARACTERS = 1 << 24;

  /** Writers older than the annotation show a variant only by its fields. */
  private static final Set<List<String>> UNMARKED_VARIANTS =
      Set.of(List.of("value", "metadata"), List.of("metadata", "value", "typed_value"));

  private final List<SchemaElement> elements;
  private final boolean storedForms;
  private final BitSet inVariants = new BitSet();
  private final List<Field> leaves = new ArrayList<>();
  private final List<Field> fields;
  private int next;
  private long nameCharacters;

  /** With {@code storedForms}, fields are taken as format 1 took them. */
  Schema(List<SchemaElement> elements, boolean storedForms) {
    this.elements = elements;
    this.storedForms = storedForms;
    fields = children(take(), "", new Levels(0, 0, 0));
    check(next == elements.size(), "its schema is no tree");
  }

  /** Those at the top. */
  List<Field> fields() {
    return fields;
  }

  /** In the order of a row group's column chunks. */
  List<Field> leaves() {
    return leaves;
  }

  boolean isInVariant(Field leaf) {
    return inVariants.get(leaf.firstLeaf());
  }

  private record Levels(int depth, int definition, int repetition) {
    Field field(
        SchemaElement element, String path, Kind kind, List<Field> children, int first, int end) {
      return new Field(element, path, kind, definition, repetition, children, first, end);
    }

    Levels inside(SchemaElement element) {
      if (depth == MOST_LEVELS) {
        throw new Unreadable("its schema is nested more than " + MOST_LEVELS + " deep");
      }
      int optional = element.repetition_type == FieldRepetitionType.REQUIRED ? 0 : 1;
      return new Levels(
          depth + 1, definition + optional, repetition + (isRepeated(element) ? 1 : 0));
    }
  }

  private List<Field> children(SchemaElement group, String prefix, Levels levels) {
    List<Field> children = new ArrayList<>();
    for (int i = 0; i < group.num_children; i++) {
      SchemaElement child = take();
      nameCharacters += prefix.length() + child.name.length();
      if (nameCharacters > MOST_NAME_CHARACTERS) {
        throw new Unreadable(
            "its columns' names have more than " + MOST_NAME_CHARACTERS + " characters");
      }
      children.add(field(child, prefix + child.name, levels));
    }
    return children;
  }

  /** A repeated field that no group calls a list is one all the same. */
  private Field field(SchemaElement element, String path, Levels outer) {
    Levels levels = outer.inside(element);
    Field value = value(element, path, levels);
    return isRepeated(element) ? collection(element, Kind.LIST, outer, value) : value;
  }

  /** One occurrence of an element. */
  private Field value(SchemaElement element, String path, Levels levels) {
    int first = leaves.size();
    if (element.num_children <= 0) {
      check(element.isSetType(), "a column has no type");
      leaves.add(levels.field(element, path, Kind.LEAF, List.of(), first, first + 1));
      return leaves.get(first);
    }
    boolean wraps = element.num_children == 1 && isRepeated(peek());
    if (wraps && (isList(element) || isMap(element))) {
      SchemaElement repeated = take();
      Levels inner = levels.inside(repeated);
      Field item =
          isItem(repeated, element) ? value(repeated, path, inner) : field(take(), path, inner);
      boolean pairs = isMap(element) && repeated.num_children == 2;
      return collection(element, pairs ? Kind.MAP : Kind.LIST, levels, item);
    }
    List<Field> children = children(element, path + ".", levels);
    Kind kind = kindOf(element, children);
    if (kind == Kind.VARIANT) {
      inVariants.set(first, leaves.size());
    }
    return levels.field(element, path, kind, children, first, leaves.size());
  }

  /** Older writers have no level between a list's repeated group and its element. */
  private boolean isItem(SchemaElement repeated, SchemaElement list) {
    boolean namedSo = repeated.name.equals("array") || repeated.name.equals(list.name + "_tuple");
    return repeated.num_children != 1 || isRepeated(peek()) || (namedSo && !storedForms);
  }

  /** By shape, since the tools that copy Spark's files drop its note on their types. */
  private Kind kindOf(SchemaElement group, List<Field> children) {
    List<String> names = children.stream().map(Field::name).toList();
    if ((group.isSetLogicalType() && group.logicalType.isSetVARIANT())
        || (UNMARKED_VARIANTS.contains(names)
            && isRawBytes(children.get(0))
            && isRawBytes(children.get(1)))) {
      return Kind.VARIANT;
    }
    boolean vector =
        !storedForms
            && names.equals(List.of("type", "size", "indices", "values"))
            && children.get(0).element().type == Type.INT32
            && children.get(1).element().type == Type.INT32
            && isListOf(children.get(2), Type.INT32)
            && isListOf(children.get(3), Type.DOUBLE);
    return vector ? Kind.VECTOR : Kind.STRUCT;
  }

  private SchemaElement take() {
    SchemaElement element = peek();
    next++;
    return element;
  }

  private SchemaElement peek() {
    check(next < elements.size(), "its schema is no tree");
    return elements.get(next);
  }

  private static Field collection(SchemaElement element, Kind kind, Levels levels, Field item) {
    Levels own = new Levels(levels.depth, levels.definition, levels.repetition + 1);
    return own.field(element, item.path(), kind, List.of(item), item.firstLeaf(), item.endLeaf());
  }

  private static boolean isRawBytes(Field field) {
    return field.element().type == Type.BYTE_ARRAY && !field.element().isSetConverted_type();
  }

  private static boolean isListOf(Field field, Type type) {
    return field.kind() == Kind.LIST && field.child(0).element().type == type;
  }

  private static boolean isRepeated(SchemaElement element) {
    return element.repetition_type == FieldRepetitionType.REPEATED;
  }

  private static boolean isList(SchemaElement element) {
    return element.converted_type == ConvertedType.LIST
        || (element.isSetLogicalType() && element.logicalType.isSetLIST());
  }

  private static boolean isMap(SchemaElement element) {
    return element.converted_type == ConvertedType.MAP
        || element.converted_type == ConvertedType.MAP_KEY_VALUE
        || (element.isSetLogicalType() && element.logicalType.isSetMAP());
  }
}
