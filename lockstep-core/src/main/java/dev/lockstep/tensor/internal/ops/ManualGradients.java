package dev.lockstep.tensor.internal.ops;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.ThreadContext;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The operations of a forward pass whose gradients are partly ours to compute, not libtorch's. That
 * works only on the thread that holds the record, so they are used only while one is open.
 */
public final class ManualGradients implements ThreadContext.ManualPass, AutoCloseable {

  /**
   * An output that is a weight times an input. The weight's gradient is the output's times the
   * input's transpose, and those two factors are smaller than it, so a replica hands them over
   * instead.
   *
   * @param twin a second leaf on the weight's memory, which the product used. So the weight's own
   *     gradient is that of its other uses, and the twin's is computed only if somebody asks.
   */
  public record Product(Tensor weight, Tensor twin, Tensor input, Tensor output, long version)
      implements ThreadContext.Twinned {
    private boolean isUnchanged() {
      return versionOf(input, output) == version;
    }

    /** Changes if either tensor is written in place. */
    private static long versionOf(Tensor input, Tensor output) {
      return Handles.versionOf(input) + Handles.versionOf(output);
    }
  }

  private final List<Product> products = new ArrayList<>();
  private final List<Runnable> owned = new ArrayList<>();
  private boolean extended;

  private final boolean factored;

  private ManualGradients(boolean factored) {
    this.factored = factored;
  }

  /** {@code factored} is whether {@link Product}s are wanted. */
  public static ManualGradients open(boolean factored) {
    ManualGradients record = new ManualGradients(factored);
    ThreadContext.current().manualPass = record;
    return record;
  }

  /** This thread's record, if it has one that wants products now. */
  public static @Nullable ManualGradients wantingProducts() {
    ThreadContext context = ThreadContext.current();
    boolean exact = !context.autocast;
    return exact && context.manualPass instanceof ManualGradients own && own.factored ? own : null;
  }

  @Override
  public void own(Runnable free) {
    owned.add(free);
  }

  /** Takes over all but the weight. */
  public void addProduct(Tensor weight, Tensor twin, Tensor input, Tensor output) {
    Stream.of(twin, input, output).forEach(tensor -> own(tensor.keep()::close));
    products.add(new Product(weight, twin, input, output, Product.versionOf(input, output)));
  }

  /** Those that nobody has taken, whose twins count as their weights. */
  @Override
  public List<Product> twins() {
    return products;
  }

  @Override
  public void noteExtension() {
    extended = true;
  }

  /**
   * The products whose two factors give the whole gradient of the twin. The caller now sees to
   * those.
   */
  public List<Product> takeProducts() {
    List<Product> intact =
        extended ? List.of() : products.stream().filter(Product::isUnchanged).toList();
    products.removeAll(intact);
    return intact;
  }

  @Override
  public void close() {
    ThreadContext.current().manualPass = null;
    owned.forEach(Runnable::run);
  }
}
