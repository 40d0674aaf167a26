package dev.lockstep.tensor.internal.ops;

import static java.util.Objects.requireNonNull;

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

  public static boolean wantsProducts() {
    ManualGradients record = current();
    return record != null && record.factored && !ThreadContext.current().autocast;
  }

  @Override
  public void own(Runnable free) {
    owned.add(free);
  }

  /** Takes over all but the weight. */
  public static void addProduct(Tensor weight, Tensor twin, Tensor input, Tensor output) {
    ManualGradients record = requireNonNull(current());
    Stream.of(twin, input, output).forEach(tensor -> record.own(tensor.keep()::close));
    record.products.add(new Product(weight, twin, input, output, Product.versionOf(input, output)));
  }

  /** Those that nobody has taken, whose twins count as their weights. */
  public static List<Product> products() {
    ManualGradients record = current();
    return record == null ? List.of() : record.products;
  }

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
  public static List<Product> takeProducts() {
    ManualGradients record = requireNonNull(current());
    List<Product> intact =
        record.products.stream()
            .filter(
                each ->
                    !record.extended
                        && Product.versionOf(each.input(), each.output()) == each.version())
            .toList();
    record.products.removeAll(intact);
    return intact;
  }

  @Override
  public void close() {
    ThreadContext.current().manualPass = null;
    owned.forEach(Runnable::run);
  }

  private static @Nullable ManualGradients current() {
    return ThreadContext.current().manualPass instanceof ManualGradients open ? open : null;
  }
}
