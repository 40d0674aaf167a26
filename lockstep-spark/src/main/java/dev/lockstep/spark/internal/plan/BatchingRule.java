package dev.lockstep.spark.internal.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.InputFileName;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;

/**
 * Moves each {@link BatchCall} into a step below its node, which runs it on batches. Spark applies
 * this after its own rules, so columns are pruned and filters pushed down as if there were no such
 * step.
 */
final class BatchingRule extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A correlated subquery comes here again, as part of a join.
    boolean later = plan instanceof Subquery subquery && subquery.correlated();
    return later || !plan.exists(node -> mentions(node, BatchCall::isCall))
        ? plan
        : rewrite(plan, plan.outputSet());
  }

  /** {@code needed} has the node's columns that those above it use. */
  private static LogicalPlan rewrite(LogicalPlan node, AttributeSet needed) {
    if (mentions(node, BatchingRule::asksForFile)) {
      return node instanceof Project project
              && mentions(node, BatchCall::isCall)
              && !project.child().exists(below -> mentions(below, BatchCall::isCall))
          ? rewrite(withFilesFirst(project), needed)
          : node;
    }
    Optional<CallSite> found = CallSite.firstIn(node);
    if (found.isEmpty()) {
      return node instanceof Aggregate aggregate
              && mentions(node, BatchCall::isCall)
              && Catalyst.results(aggregate).stream()
                  .anyMatch(each -> callsForGroup(each, aggregate))
          ? rewrite(withGroupsFirst(aggregate), needed)
          : node.mapChildren(child -> rewrite(child, usedOf(child, node, needed)));
    } else if (node instanceof Filter filter) {
      // The other conditions may keep out rows that the function would refuse.
      Map<Boolean, Optional<Expression>> byCalls =
          conjuncts(filter.condition())
              .collect(Collectors.partitioningBy(BatchCall::isIn, Collectors.reducing(And::new)));
      Optional<Expression> others = byCalls.getOrDefault(false, Optional.empty());
      if (others.isPresent()) {
        Expression own = byCalls.getOrDefault(true, Optional.empty()).orElseThrow();
        return rewrite(new Filter(own, new Filter(others.get(), filter.child())), needed);
      }
    }
    CallSite call = found.get();
    Attribute result =
        Catalyst.attribute("result", call.expression().dataType(), !call.guards().isEmpty());
    LogicalPlan reading = call.replaceIn(node, result);
    LogicalPlan above =
        reading.mapChildren(
            child -> batched(child, among(child, usedOf(child, reading, needed)), call, result));
    return rewrite(
        node instanceof Filter ? Catalyst.project(among(node, needed), above) : above, needed);
  }

  /** Asks for each row's file in a node of its own, below the calls. */
  private static LogicalPlan withFilesFirst(Project node) {
    List<Expression> below = new ArrayList<>(among(node.child(), node.references()));
    return node.mapExpressions(each -> moveOut(each, BatchingRule::asksForFile, below))
        .mapChildren(child -> Catalyst.project(below, child));
  }

  /** Spark merges calls on an aggregate's results into it. This parts them again. */
  private static LogicalPlan withGroupsFirst(Aggregate node) {
    List<Expression> below = new ArrayList<>();
    List<Expression> above = new ArrayList<>();
    for (Expression result : Catalyst.results(node)) {
      if (BatchCall.isIn(result)) {
        above.add(moveOut(result, each -> isOfGroup(each, node), below));
      } else {
        below.add(result);
        above.add(((NamedExpression) result).toAttribute());
      }
    }
    return Catalyst.project(above, Catalyst.withResults(node, below));
  }

  private static boolean callsForGroup(Expression expression, Aggregate node) {
    return !isOfGroup(expression, node)
        && (BatchCall.isCall(expression)
            || Catalyst.children(expression).stream().anyMatch(each -> callsForGroup(each, node)));
  }

  private static boolean isOfGroup(Expression expression, Aggregate node) {
    return expression instanceof AggregateExpression
        || (!(expression instanceof Alias)
            && !expression.foldable()
            && Catalyst.keys(node).stream().anyMatch(expression::semanticEquals));
  }

  /** Adds the {@code wanted} parts to the columns {@code below}, and reads them from there. */
  private static Expression moveOut(
      Expression expression, Predicate<Expression> wanted, List<Expression> below) {
    if (!wanted.test(expression)) {
      return expression.mapChildren(child -> moveOut(child, wanted, below));
    }
    Alias column = Catalyst.named("part", expression);
    below.add(column);
    return column.toAttribute();
  }

  /** A plan with the {@code kept} columns of {@code child}, and the call's result. */
  private static LogicalPlan batched(
      LogicalPlan child, List<Attribute> kept, CallSite call, Attribute result) {
    Expression keptTogether = Catalyst.struct(kept);
    Expression before = Catalyst.struct(List.of(keptTogether, call.arguments()));
    Attribute after =
        Catalyst.attribute(
            "pair", Catalyst.struct(List.of(keptTogether, result)).dataType(), false);
    List<Expression> columns = new ArrayList<>();
    for (int i = 0; i < kept.size(); i++) {
      columns.add(Catalyst.as(Catalyst.field(Catalyst.field(after, 0), i), kept.get(i)));
    }
    columns.add(Catalyst.as(Catalyst.field(after, 1), result));
    BatchCall target = BatchCall.targetOf(call.expression()).orElseThrow();
    LogicalPlan pairs = Catalyst.project(List.of(Catalyst.named("pair", before)), child);
    BatchIterator.Start start = new BatchIterator.Start(target, kept.size());
    return Catalyst.project(columns, new MapPartitions(start, after, pairs));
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

  private static Stream<Expression> conjuncts(Expression condition) {
    return condition instanceof And and
        ? Stream.concat(conjuncts(and.left()), conjuncts(and.right()))
        : Stream.of(condition);
  }

  /** These tell where the scan is, which is ahead of the row once batches are filled. */
  private static boolean asksForFile(Expression expression) {
    return expression instanceof InputFileName
        || expression instanceof InputFileBlockStart
        || expression instanceof InputFileBlockLength;
  }

  private static boolean mentions(LogicalPlan node, Predicate<Expression> wanted) {
    return Catalyst.expressions(node).stream().anyMatch(each -> each.exists(wanted::test));
  }
}
