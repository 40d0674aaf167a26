package dev.lockstep.spark.internal.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.ConditionalExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.HigherOrderFunction;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Moves each {@link BatchCall} that is made for every row into a step below its node, which runs it
 * on batches. Spark applies this after its own rules, so columns are pruned and filters pushed down
 * as if there were no such step.
 */
final class BatchingRule extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A correlated subquery comes here again, as part of a join.
    boolean later = plan instanceof Subquery subquery && subquery.correlated();
    return later || !plan.exists(node -> mentions(node, BatchingRule::isCall))
        ? plan
        : rewrite(plan, plan.outputSet());
  }

  /** {@code needed} has the node's columns that those above it use. */
  private static LogicalPlan rewrite(LogicalPlan node, AttributeSet needed) {
    if (mentions(node, BatchingRule::asksForFile)) {
      return node;
    }
    Optional<Expression> found = firstCall(node);
    if (found.isEmpty()) {
      return node.mapChildren(child -> rewrite(child, usedOf(child, node, needed)));
    } else if (node instanceof Filter filter) {
      // The other conditions may keep out rows that the function would refuse.
      Map<Boolean, Optional<Expression>> byCalls =
          conjuncts(filter.condition())
              .collect(
                  Collectors.partitioningBy(
                      each -> contains(each, BatchingRule::isCall), Collectors.reducing(And::new)));
      Optional<Expression> others = byCalls.getOrDefault(false, Optional.empty());
      if (others.isPresent()) {
        Expression own = byCalls.getOrDefault(true, Optional.empty()).orElseThrow();
        return rewrite(new Filter(own, new Filter(others.get(), filter.child())), needed);
      }
    }
    Expression call = found.get();
    Attribute result = Catalyst.attribute("result", call.dataType());
    LogicalPlan reading =
        node.mapExpressions(each -> replace(each, call, result, !(node instanceof Aggregate)));
    LogicalPlan above =
        reading.mapChildren(
            child -> batched(child, among(child, usedOf(child, reading, needed)), call, result));
    return rewrite(
        node instanceof Filter ? Catalyst.project(among(node, needed), above) : above, needed);
  }

  /** A plan with the {@code kept} columns of {@code child}, and the call's result. */
  private static LogicalPlan batched(
      LogicalPlan child, List<Attribute> kept, Expression call, Attribute result) {
    Expression keptTogether = Catalyst.struct(kept);
    Expression before = Catalyst.struct(List.of(keptTogether, BatchCall.argumentsOf(call)));
    Attribute after =
        Catalyst.attribute("pair", Catalyst.struct(List.of(keptTogether, call)).dataType());
    List<Expression> columns = new ArrayList<>();
    for (int i = 0; i < kept.size(); i++) {
      columns.add(Catalyst.as(Catalyst.field(Catalyst.field(after, 0), i), kept.get(i)));
    }
    columns.add(Catalyst.as(Catalyst.field(after, 1), result));
    return Catalyst.project(
        columns,
        new MapPartitions(
            new BatchIterator.Start(BatchCall.targetOf(call).orElseThrow(), kept.size()),
            after,
            Catalyst.project(
                List.of(Catalyst.as(before, Catalyst.attribute("pair", before.dataType()))),
                child)));
  }

  private static AttributeSet usedOf(LogicalPlan child, LogicalPlan node, AttributeSet needed) {
    if (node instanceof Filter) {
      return node.references().$plus$plus(needed);
    }
    return node instanceof Project || node instanceof Aggregate
        ? node.references()
        : child.outputSet();
  }

  private static List<Attribute> among(LogicalPlan plan, AttributeSet columns) {
    return Catalyst.output(plan).stream().filter(columns::contains).distinct().toList();
  }

  private static Optional<Expression> firstCall(LogicalPlan node) {
    return node instanceof Project || node instanceof Filter || node instanceof Aggregate
        ? Catalyst.expressions(node).stream()
            .flatMap(each -> certainCalls(each, !(node instanceof Aggregate)))
            .findFirst()
        : Optional.empty();
  }

  /**
   * The calls that no condition guards. {@code perRow} is false where an expression is evaluated
   * once for a group.
   */
  private static Stream<Expression> certainCalls(Expression expression, boolean perRow) {
    if (perRow && isCall(expression) && expression.deterministic()) {
      return Stream.of(expression);
    }
    boolean branches =
        expression instanceof ConditionalExpression
            || expression instanceof HigherOrderFunction
            || expression instanceof And
            || expression instanceof Or;
    return Catalyst.children(expression).stream()
        .limit(branches ? 1 : Long.MAX_VALUE)
        .flatMap(
            child ->
                certainCalls(
                    child,
                    perRow
                        || (expression instanceof AggregateExpression aggregate
                            && aggregate.filter().isEmpty())));
  }

  private static Expression replace(
      Expression expression, Expression call, Attribute result, boolean perRow) {
    return perRow && isCall(expression) && expression.semanticEquals(call)
        ? result
        : expression.mapChildren(
            child ->
                replace(child, call, result, perRow || expression instanceof AggregateExpression));
  }

  private static Stream<Expression> conjuncts(Expression condition) {
    return condition instanceof And and
        ? Stream.concat(conjuncts(and.left()), conjuncts(and.right()))
        : Stream.of(condition);
  }

  private static boolean isCall(Expression expression) {
    return BatchCall.targetOf(expression).isPresent();
  }

  /** These tell where the scan is, which is ahead of the row once batches are filled. */
  private static boolean asksForFile(Expression expression) {
    return expression instanceof InputFileName
        || expression instanceof InputFileBlockStart
        || expression instanceof InputFileBlockLength;
  }

  private static boolean mentions(LogicalPlan node, Predicate<Expression> wanted) {
    return Catalyst.expressions(node).stream().anyMatch(each -> contains(each, wanted));
  }

  private static boolean contains(Expression expression, Predicate<Expression> wanted) {
    return expression.exists(wanted::test);
  }
}
