package dev.lockstep.spark.internal.plan;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import scala.Option;

/**
 * Reads and builds Catalyst's trees on both Spark 3.5 and 4. {@code Seq} is another class in each
 * one's Scala, so whatever takes or returns one is called by reflection.
 */
@SuppressWarnings("deprecation") // The successor of JavaConverters is not in Scala 2.12.
public final class Catalyst {
  private Catalyst() {}

  /** A frame's column by its position, and then fields within it by theirs. */
  public static Expression columnAt(Dataset<?> frame, List<Integer> path) {
    Expression found = output(frame.queryExecution().analyzed()).get(path.get(0));
    for (int position : path.subList(1, path.size())) {
      found = field(found, position);
    }
    return found;
  }

  static Expression struct(List<? extends Expression> fields) {
    List<Expression> namesAndValues = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      namesAndValues.add(Literal.create("_" + i, DataTypes.StringType));
      namesAndValues.add(fields.get(i));
    }
    return construct(CreateNamedStruct.class, seq(namesAndValues));
  }

  static Expression field(Expression struct, int position) {
    return new GetStructField(struct, position, Option.empty());
  }

  public static Column column(Expression expression) {
    try {
      return org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.")
          ? Column.class.getConstructor(Expression.class).newInstance(expression)
          : org.apache.spark.sql.classic.ExpressionUtils.column(expression);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  /** A deterministic call of a public method that never returns null. */
  static Expression invoke(Object target, String method, Expression argument, DataType result) {
    Literal owner = Literal.fromObject(target);
    Object arguments = seq(List.of(argument));
    return construct(Invoke.class, owner, method, result, arguments, none(), false, false, true);
  }

  /** The rows of the lists that a frame was made from; 0 if it has any other source. */
  static long localRows(Dataset<?> frame) {
    List<Object> sources = list(frame.queryExecution().analyzed(), "collectLeaves", Object.class);
    return sources.stream().allMatch(LocalRelation.class::isInstance) && !frame.isStreaming()
        ? sources.stream()
            .mapToLong(each -> ((scala.collection.Seq<?>) call(each, "data")).size())
            .sum()
        : 0;
  }

  static List<Attribute> output(LogicalPlan plan) {
    return list(plan, "output", Attribute.class);
  }

  static List<Expression> expressions(LogicalPlan plan) {
    return list(plan, "expressions", Expression.class);
  }

  static List<Expression> children(Expression expression) {
    return list(expression, "children", Expression.class);
  }

  static Expression withChildren(Expression expression, List<Expression> children) {
    return (Expression) call(expression, "withNewChildren", seq(children));
  }

  static List<Expression> keys(Aggregate node) {
    return list(node, "groupingExpressions", Expression.class);
  }

  static List<Expression> results(Aggregate node) {
    return list(node, "aggregateExpressions", Expression.class);
  }

  static LogicalPlan withResults(Aggregate node, List<? extends Expression> results) {
    Object[] parts = new Object[node.productArity()];
    Arrays.setAll(parts, i -> i == 1 ? seq(results) : node.productElement(i));
    return construct(Aggregate.class, parts);
  }

  /** Gives {@code value} an identity of its own. */
  static Alias named(String name, Expression value) {
    return as(value, attribute(name, value.dataType(), value.nullable()));
  }

  /** A column that no plan has yet. */
  static Attribute attribute(String name, DataType type, boolean nullable) {
    ExprId id = NamedExpression.newExprId();
    return construct(AttributeReference.class, name, type, nullable, Metadata.empty(), id, none());
  }

  /** Gives {@code value} the name, identity and metadata of {@code column}. */
  static Alias as(Expression value, Attribute column) {
    Object qualifier = seq(list(column, "qualifier", String.class));
    Option<Metadata> about = Option.apply(column.metadata());
    return construct(Alias.class, value, column.name(), column.exprId(), qualifier, about, none());
  }

  static LogicalPlan project(List<? extends Expression> columns, LogicalPlan child) {
    return construct(Project.class, seq(columns), child);
  }

  /** Adds an optimizer's rule to the frame's session, unless one of its class is there. */
  static void install(Dataset<?> frame, Rule<LogicalPlan> rule) {
    ExperimentalMethods session = frame.sparkSession().experimental();
    synchronized (session) {
      List<Object> rules = list(session, "extraOptimizations", Object.class);
      if (rules.stream().noneMatch(rule.getClass()::isInstance)) {
        rules.add(rule);
        call(session, "extraOptimizations_$eq", seq(rules));
      }
    }
  }

  private static Object none() {
    return seq(List.of());
  }

  private static Object seq(List<?> elements) {
    return scala.collection.JavaConverters.asScalaIterator(elements.iterator()).toList();
  }

  private static <T> List<T> list(Object owner, String method, Class<T> type) {
    List<T> elements = new ArrayList<>();
    scala.collection.Iterator<?> each = ((scala.collection.Seq<?>) call(owner, method)).iterator();
    while (each.hasNext()) {
      elements.add(type.cast(each.next()));
    }
    return elements;
  }

  private static Object call(Object owner, String name, Object... arguments) {
    try {
      for (Method method : owner.getClass().getMethods()) {
        if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
          return method.invoke(owner, arguments);
        }
      }
      throw new NoSuchMethodException(name);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private static <T> T construct(Class<T> type, Object... arguments) {
    try {
      for (Constructor<?> constructor : type.getConstructors()) {
        if (constructor.getParameterCount() == arguments.length) {
          return type.cast(constructor.newInstance(arguments));
        }
      }
      throw new NoSuchMethodException(type.getName());
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private static IllegalStateException unsupported(ReflectiveOperationException cause) {
    return new IllegalStateException(
        "cannot build a query plan on Spark " + org.apache.spark.package$.MODULE$.SPARK_VERSION(),
        cause);
  }
}
