package dev.lockstep.spark.internal.fit;

import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.jobs.internal.survey.LabelProfile;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.model.internal.columns.Task;
import java.util.OptionalInt;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.BinaryAttribute;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The classes that a label's metadata declares, as {@code StringIndexer}'s output does. */
final class DeclaredClasses {
  private DeclaredClasses() {}

  /** Empty unless the column is nominal; 0 if it does not say how many values it has. */
  static OptionalInt countOf(StructField field) {
    Attribute attribute =
        field.dataType() instanceof NumericType ? Attribute.fromStructField(field) : null;
    if (attribute instanceof NominalAttribute nominal) {
      scala.Option<Object> count = nominal.getNumValues();
      return OptionalInt.of(count.isEmpty() ? 0 : Math.max(2, (Integer) count.get()));
    }
    return attribute instanceof BinaryAttribute ? OptionalInt.of(2) : OptionalInt.empty();
  }

  /** Gives each nominal label all its classes, unless the job makes something else of it. */
  static Profile applyTo(Profile profile, StructType schema, Job job) {
    return profile.withLabels(
        profile.labels().stream().map(label -> applyTo(label, schema, job)).toList());
  }

  private static LabelProfile applyTo(LabelProfile label, StructType schema, Job job) {
    OptionalInt count = countOf(InputFrames.field(schema, label.name()));
    Task asked = job.data().positive().isPresent() ? Task.BINARY : job.tasks().get(label.name());
    return count.isEmpty()
            || (asked != null && !asked.hasClasses())
            || (asked == Task.BINARY && count.getAsInt() > 2)
            || !job.resolved().at("/data/label_map").isEmpty()
        ? label
        : label.asClasses(count.getAsInt());
  }
}
