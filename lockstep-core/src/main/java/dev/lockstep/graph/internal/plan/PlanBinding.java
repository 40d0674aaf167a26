package dev.lockstep.graph.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Binding;
import dev.lockstep.graph.internal.Sources;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.Weight;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.BoundCall;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.onednn.Primitive;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives a plan's values their memory, and collects its kernels. Its tensors are in the current
 * scope.
 */
final class PlanBinding implements Binding {
  final Workspace workspace;
  final List<Runnable> kernels = new ArrayList<>();
  final List<Runnable> frees = new ArrayList<>();

  /** The dense weights that get a gradient. */
  final List<Weight> weights = new ArrayList<>();

  /** The model's tensors as they were, each with what gives it now. */
  final Map<Tensor, Supplier<Tensor>> stored = new HashMap<>();

  final Tensor block;
  int primitives;

  /** Set for each backward pass. */
  @Nullable GradientSink sink;

  private final MemoryPlan memory;
  private final Map<Value, Tensor> tensors = new HashMap<>();
  private @Nullable FusedNode current;

  PlanBinding(MemoryPlan memory, Workspace workspace) {
    this.memory = memory;
    this.workspace = workspace;
    block = workspace.reserve(memory.bytes());
  }

  void bind(FusedNode next) {
    current = next;
    if (next.node().op() instanceof GradientHandover handover) {
      handOver(handover.to(), handover.kernel(next.node(), this));
    } else {
      next.node().op().bind(next.node(), this);
    }
  }

  @Override
  public Tensor tensor(Value value) {
    Tensor known = tensors.get(value);
    if (known == null) {
      known = view(value);
      tensors.put(value, known);
    }
    return known;
  }

  /** A fused node writes what its last follower would have. */
  @Override
  public Operand operand(Value value) {
    FusedNode own = requireNonNull(current);
    Value written =
        !own.followers().isEmpty() && value.equals(own.node().output())
            ? own.last().output()
            : value;
    return new Operand(TensorBytes.address(tensor(written)), value.geometry());
  }

  @Override
  public ByteBuffer bytes(Value value) {
    return TensorBytes.buffer(tensor(value)).order(ByteOrder.nativeOrder());
  }

  @Override
  public List<PostOp> postOps() {
    FusedNode own = requireNonNull(current);
    return own.followers().stream()
        .map(
            each ->
                new PostOp(
                    requireNonNull(each.op().asPostOp()),
                    own.otherInput(each).map(this::operand).orElse(null)))
        .toList();
  }

  @Override
  public void call(String operator, @Nullable Object... arguments) {
    @Nullable Object[] bound = new Object[arguments.length];
    Arrays.setAll(bound, i -> arguments[i] instanceof Value value ? tensor(value) : arguments[i]);
    BoundCall call = new BoundCall(operator, bound);
    frees.add(call::close);
    kernels.add(call);
  }

  @Override
  public void primitive(Function<Primitives, Primitive> maker) {
    Primitive primitive;
    try {
      primitive = maker.apply(new Primitives(workspace.scratch));
    } catch (UnsupportedOperationException e) {
      throw new Undescribed(String.valueOf(e.getMessage()));
    }
    primitives++;
    frees.add(primitive::close);
    kernels.add(primitive);
  }

  @Override
  public void run(Runnable kernel) {
    kernels.add(kernel);
  }

  private void handOver(Weight weight, Consumer<GradientSink> kernel) {
    if (!weight.isSparse()) {
      weights.add(weight);
    }
    kernels.add(() -> kernel.accept(requireNonNull(sink)));
  }

  FactoredGradient own(FactoredGradient gradient) {
    frees.add(gradient::close);
    return gradient;
  }

  private Tensor view(Value value) {
    Geometry own = value.geometry();
    Tensor first = value.equals(value.base()) ? memoryOf(value) : tensor(value.base());
    long offset = Handles.offsetOf(first) + own.offset();
    return Tensor.call("as_strided", first, own.shape(), own.strides(), offset).get(0);
  }

  /** A tensor that starts at the first element of a value that is no view. */
  private Tensor memoryOf(Value base) {
    if (base.node().op() instanceof Sources.Stored source) {
      Tensor now = source.tensor().get();
      stored.put(now, source.tensor());
      return now.detach();
    } else if (base.node().op() instanceof Sources.Constant constant) {
      return constant.elements().get();
    }
    return TensorBytes.as(
        block.narrow(0, memory.offsetOf(base).orElseThrow(), base.geometry().bytes()),
        base.type(),
        -1);
  }
}
