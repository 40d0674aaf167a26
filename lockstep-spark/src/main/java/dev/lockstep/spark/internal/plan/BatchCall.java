package dev.lockstep.spark.internal.plan;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * A {@link BatchFunction} as the target of an expression, which Spark analyses, prunes and moves as
 * it would a UDF. That runs a row at a time, so {@link BatchingRule} replaces it wherever it can.
 */
public record BatchCall(BatchFunction function, StructType argumentType) implements Serializable {
  /** So many rows take about as long, one by one, as starting a Spark job does. */
  private static final int MOST_SINGLE_ROWS = 100;

  /** Adds a column for each field of the function's result. */
  public static Dataset<Row> append(
      Dataset<Row> frame, BatchFunction function, List<Expression> arguments) {
    Catalyst.install(frame, new BatchingRule());
    Expression struct = Catalyst.struct(arguments);
    BatchCall target = new BatchCall(function, (StructType) struct.dataType());
    // With a column of its own, the call is made once for all fields.
    String whole = "lockstep_" + UUID.randomUUID().toString().substring(24);
    Dataset<Row> called =
        distributed(frame)
            .withColumn(
                whole,
                Catalyst.column(Catalyst.invoke(target, "apply", struct, function.resultType())));
    StructField[] fields = function.resultType().fields();
    Expression result = Catalyst.columnAt(called, List.of(frame.schema().size()));
    for (int i = 0; i < fields.length; i++) {
      called = called.withColumn(fields[i].name(), Catalyst.column(Catalyst.field(result, i)));
    }
    return called.drop(whole);
  }

  /** Spark would work a local list out while it plans, a row at a time. This step stops it. */
  private static Dataset<Row> distributed(Dataset<Row> frame) {
    return Catalyst.localRows(frame) > MOST_SINGLE_ROWS
        ? frame.coalesce(frame.sparkSession().sparkContext().defaultParallelism())
        : frame;
  }

  /** Empty unless the expression is such a call. */
  static Optional<BatchCall> targetOf(Expression expression) {
    return expression instanceof Invoke invoke
            && invoke.targetObject() instanceof Literal literal
            && literal.value() instanceof BatchCall target
        ? Optional.of(target)
        : Optional.empty();
  }

  static boolean isCall(Expression expression) {
    return targetOf(expression).isPresent();
  }

  static boolean isIn(Expression expression) {
    return expression.exists(BatchCall::isCall);
  }

  static Expression argumentsOf(Expression call) {
    return Catalyst.children(call).get(1);
  }

  /** Spark's generated code calls this. */
  public InternalRow apply(InternalRow arguments) {
    List<InternalRow> results = new ArrayList<>(1);
    BatchFunction.Batcher one = function.open(argumentType, 1, results::add);
    one.add(arguments);
    one.flush();
    return results.get(0);
  }

  @Override
  public String toString() {
    return function.toString();
  }
}
