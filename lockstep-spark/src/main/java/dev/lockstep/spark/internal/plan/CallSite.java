package dev.lockstep.spark.internal.plan;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.ConditionalExpression;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.HigherOrderFunction;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * An expression of a plan's node, and the rows that it is evaluated for.
 *
 * @param guards those rows meet each of these, which are tested in order
 * @param perRow false where it is evaluated once for a group
 */
record CallSite(Expression expression, List<Expression> guards, boolean perRow) {
  /** Of the node's calls that can be made ahead of it, the one with the fewest guards. */
  static Optional<CallSite> firstIn(LogicalPlan node) {
    return node instanceof Project || node instanceof Filter || node instanceof Aggregate
        ? Catalyst.expressions(node).stream()
            .flatMap(each -> top(each, node).calls())
            .min(Comparator.comparingInt(site -> site.guards.size()))
        : Optional.empty();
  }

  /** Null for the rows that do not reach the call, since the function might refuse them. */
  Expression arguments() {
    Expression arguments = BatchCall.argumentsOf(expression);
    for (int i = guards.size() - 1; i >= 0; i--) {
      arguments = new If(guards.get(i), arguments, new Literal(null, arguments.dataType()));
    }
    return arguments;
  }

  /** The node with {@code result} wherever it makes this call for these rows, or some of them. */
  LogicalPlan replaceIn(LogicalPlan node, Expression result) {
    return node.mapExpressions(each -> replace(top(each, node), result));
  }

  private Expression replace(CallSite site, Expression result) {
    if (site.perRow
        && BatchCall.isCall(site.expression)
        && site.expression.semanticEquals(expression)
        && site.guards.size() >= guards.size()
        && IntStream.range(0, guards.size())
            .allMatch(i -> guards.get(i).semanticEquals(site.guards.get(i)))) {
      return result;
    }
    return BatchCall.isIn(site.expression)
        ? Catalyst.withChildren(
            site.expression, site.children().map(child -> replace(child, result)).toList())
        : site.expression;
  }

  private static CallSite top(Expression expression, LogicalPlan node) {
    return new CallSite(expression, List.of(), !(node instanceof Aggregate));
  }

  private Stream<CallSite> calls() {
    if (!BatchCall.isIn(expression) || !guards.stream().allMatch(Expression::deterministic)) {
      return Stream.empty();
    } else if (perRow && BatchCall.isCall(expression) && expression.deterministic()) {
      return Stream.of(this);
    }
    // Which rows reach the later children of these is not known.
    boolean opaque =
        expression instanceof HigherOrderFunction
            || (expression instanceof ConditionalExpression
                && !(expression instanceof If
                    || expression instanceof CaseWhen
                    || expression instanceof Coalesce));
    return children().limit(opaque ? 1 : Long.MAX_VALUE).flatMap(CallSite::calls);
  }

  private Stream<CallSite> children() {
    List<Expression> all = Catalyst.children(expression);
    List<CallSite> sites = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      // Every row is aggregated, whatever becomes of its group's result.
      List<Expression> own = new ArrayList<>(perRow ? guards : List.of());
      own.addAll(guardsOf(all, i));
      sites.add(new CallSite(all.get(i), own, perRow || expression instanceof AggregateExpression));
    }
    return sites.stream();
  }

  private List<Expression> guardsOf(List<Expression> children, int child) {
    if (expression instanceof AggregateExpression aggregate) {
      return child == 0 && aggregate.filter().isDefined()
          ? List.of(aggregate.filter().get())
          : List.of();
    } else if (expression instanceof If || expression instanceof CaseWhen) {
      // Conditions and their values take turns.
      return IntStream.iterate(0, i -> i < child, i -> i + 2)
          .mapToObj(i -> i == child - 1 ? children.get(i) : isNot(children.get(i), true))
          .toList();
    } else if (expression instanceof And || expression instanceof Or) {
      return child == 0 ? List.of() : List.of(isNot(children.get(0), expression instanceof Or));
    }
    return expression instanceof Coalesce
        ? children.stream().limit(child).<Expression>map(IsNull::new).toList()
        : List.of();
  }

  private static Expression isNot(Expression condition, boolean value) {
    return new Not(new EqualNullSafe(condition, Literal.create(value, condition.dataType())));
  }
}
