package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The operations of a forward pass whose gradients are partly ours to compute, not libtorch's. That
 * works only on the thread that holds the record, so they are used only while one is open.
 */
public final class ManualGradients implements AutoCloseable {
  private static final ThreadLocal<@Nullable ManualGradients> OPEN = new ThreadLocal<>();

  /**
   * An output that is a weight times an input. The weight's gradient is the output's times the
   * input's transpose, and those two factors are smaller than it, so a replica hands them over
   * instead.
   *
   * @param twin a second leaf on the weight's memory, which the product used. So the weight's own
   *     gradient is that of its other uses, and the twin's is computed only if somebody asks.
   */
  public record Product(Tensor weight, Tensor twin, Tensor input, Tensor output, long version) {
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
    OPEN.set(record);
    return record;
  }

  public static boolean isOpen() {
    return OPEN.get() != null;
  }

  public static boolean wantsProducts() {
    ManualGradients record = OPEN.get();
    return record != null && record.factored && !Autocast.isOn();
  }

  /** Has something freed when the record closes. */
  public static void own(Runnable free) {
    requireNonNull(OPEN.get()).owned.add(free);
  }

  /** Takes over all but the weight. */
  public static void addProduct(Tensor weight, Tensor twin, Tensor input, Tensor output) {
    keep(twin, input, output)
        .products
        .add(new Product(weight, twin, input, output, Product.versionOf(input, output)));
  }

  /** Those that nobody has taken, whose twins count as their weights. */
  public static List<Product> products() {
    ManualGradients record = OPEN.get();
    return record == null ? List.of() : record.products;
  }

  /** Says that a gradient is itself being recorded, so that twins may have other uses. */
  public static void noteExtension() {
    ManualGradients record = OPEN.get();
    if (record != null) {
      record.extended = true;
    }
  }

  /**
   * The products whose two factors give the whole gradient of the twin. The caller now sees to
   * those.
   */
  public static List<Product> takeProducts() {
    ManualGradients record = requireNonNull(OPEN.get());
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
    OPEN.remove();
    owned.forEach(Runnable::run);
  }

  private static ManualGradients keep(Tensor... tensors) {
    ManualGradients record = requireNonNull(OPEN.get());
    Arrays.stream(tensors).map(Tensor::keep).forEach(tensor -> record.owned.add(tensor::close));
    return record;
  }
}
