package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Operations whose backward pass is ours, not libtorch's. The result of one is a new leaf, and
 * {@code Autograd} carries its gradient on to the input in a further pass. That works only on the
 * thread that holds the record, so such operations are used only while one is open.
 */
public final class ManualGradients implements AutoCloseable {
  private static final ThreadLocal<@Nullable ManualGradients> OPEN = new ThreadLocal<>();

  /** {@code backward} takes the input and the output's gradient, and gives the input's. */
  public record Node(Tensor input, Tensor output, BinaryOperator<Tensor> backward) {}

  private final List<Node> nodes = new ArrayList<>();

  private ManualGradients() {}

  public static ManualGradients open() {
    ManualGradients record = new ManualGradients();
    OPEN.set(record);
    return record;
  }

  public static boolean isOpen() {
    return OPEN.get() != null;
  }

  /** Takes over the node's two tensors. */
  public static void add(Node node) {
    node.input().keep();
    node.output().keep();
    requireNonNull(OPEN.get()).nodes.add(node);
  }

  /** In the order in which they ran. */
  public static List<Node> nodes() {
    ManualGradients record = OPEN.get();
    return record == null ? List.of() : record.nodes;
  }

  @Override
  public void close() {
    OPEN.remove();
    for (Node node : nodes) {
      node.input().close();
      node.output().close();
    }
  }
}
