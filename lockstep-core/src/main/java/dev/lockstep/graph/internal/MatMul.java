package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.PostOp;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The product of its first two inputs, plus any third. The second is one matrix, and then all but
 * the first's last dimension count as rows, or both are batches of the same shape.
 */
public record MatMul() implements Op {
  /** From so many multiplications on, a call for each matrix of a batch costs less than a copy. */
  private static final long LEAST_ALONE = 1 << 16;

  static Value of(Value left, Value right, @Nullable Value bias) {
    int batch = right.dim() - 2;
    Undescribed.unlessFitting(
        left.type() == DType.FLOAT32
            && right.type() == DType.FLOAT32
            && left.dim() >= 2
            && batch >= 0
            && left.size(-1) == right.size(-2)
            && (batch == 0
                || (left.dim() == right.dim()
                    && Arrays.equals(left.shape(), 0, batch, right.shape(), 0, batch))),
        left,
        right);
    if (bias != null) {
      long[] row = right.shape();
      row[batch] = 1;
      Undescribed.unlessFitting(
          Arrays.equals(bias.shape(), bias.dim() == 1 ? new long[] {right.size(-1)} : row),
          right,
          bias);
    }
    return product(left, right, bias);
  }

  private static Value product(Value left, Value right, @Nullable Value bias) {
    boolean large = left.size(-2) * left.size(-1) * right.size(-1) >= LEAST_ALONE;
    List<Value> inputs = new ArrayList<>();
    inputs.add(usable(left, right.dim() > 2, large));
    inputs.add(usable(right, right.dim() > 2, large));
    if (bias != null) {
      inputs.add(bias.contiguous());
    }
    long[] shape = left.shape();
    shape[shape.length - 1] = right.size(-1);
    return left.graph().add(new MatMul(), inputs, Geometry.contiguous(DType.FLOAT32, shape));
  }

  /** In a type and layout that oneDNN has quick kernels for. */
  private static Value usable(Value operand, boolean batched, boolean large) {
    Value typed = operand.to(operand.graph().productType());
    boolean fits =
        matrices(typed.geometry(), batched)
            .filter(
                own ->
                    !own.narrow(0, 0, 1).isExpanded()
                        && (isRunOfOnes(own, 1) || isRunOfOnes(own, 2)))
            .filter(own -> own.size(0) == 1 || large || isBatch(own))
            .isPresent();
    return fits ? typed : typed.contiguous();
  }

  private static boolean isRunOfOnes(Geometry of, int dim) {
    return of.size(dim) == 1 || of.stride(dim) == 1;
  }

  /** As {@code [matrices, rows, columns]}, if no element has to move. */
  private static Optional<Geometry> matrices(Geometry of, boolean batched) {
    long rows = batched ? of.size(-2) : of.numel() / of.size(-1);
    return of.view(of.numel() / rows / of.size(-1), rows, of.size(-1));
  }

  /** Whether the matrices lie end to end. */
  private static boolean isBatch(Geometry matrices) {
    return matrices.isContiguous() || matrices.permute(0, 2, 1).isContiguous();
  }

  /** An operand of such a node, as {@code [matrices, rows, columns]}. */
  public static Operand matrices(Operand of, Node node) {
    return of.as(matrices(of.geometry(), node.input(1).dim() > 2).orElseThrow());
  }

  @Override
  public boolean takesPostOps() {
    return true;
  }

  @Override
  public void bind(Node node, Binding on) {
    Operand left = matrices(on.operand(node.input(0)), node);
    Operand right = matrices(on.operand(node.input(1)), node);
    Operand result = matrices(on.operand(node.output()), node);
    Value bias = node.optionalInput(2);
    long width = result.geometry().size(2);
    Operand biases =
        bias == null ? null : on.operand(bias).view(bias.numel() / width, 1, width).eachMatrix();
    // oneDNN has no quick kernel for a batch with biases, or with gaps.
    boolean atOnce =
        result.geometry().size(0) > 1
            && bias == null
            && isBatch(left.geometry())
            && isBatch(right.geometry());
    UnaryOperator<Operand> taken = batch -> atOnce ? batch : batch.eachMatrix();
    List<PostOp> then =
        on.postOps().stream()
            .map(each -> each.map(other -> taken.apply(matrices(other, node))))
            .toList();
    on.primitive(
        make ->
            make.matmul(
                taken.apply(left), taken.apply(right), null, biases, then, taken.apply(result)));
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    OnnxValue product = to.of(node.input(0)).apply("MatMul", to.of(node.input(1)));
    Value bias = node.optionalInput(2);
    return List.of(bias == null ? product : product.apply("Add", to.of(bias)));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value ofOutput) {
    Value left = node.input(0);
    Value right = node.input(1);
    Value bias = node.optionalInput(2);
    boolean batched = right.dim() > 2;
    Value gradient =
        usable(
            ofOutput, batched, ofOutput.size(-2) * right.size(-2) * right.size(-1) >= LEAST_ALONE);
    Value ofLeft =
        gradient.dim() == right.dim()
            ? like(left, gradient, right.transpose(-2, -1))
            : product(gradient, right.transpose(0, 1), null);
    Value ofRight =
        batched
            ? like(right, left.transpose(-2, -1), gradient)
            : like(
                right,
                left.reshape(-1, left.size(-1)).transpose(0, 1),
                gradient.reshape(-1, right.size(-1)));
    return Op.some(ofLeft, ofRight, bias == null ? null : ofOutput.sumTo(bias.shape()));
  }

  /**
   * A product that lies by rows or by columns, as {@code operand} does. One column lies as a row.
   */
  private static Value like(Value operand, Value left, Value right) {
    boolean byColumns =
        operand.size(-1) == 1 || (operand.size(-2) > 1 && operand.geometry().stride(-2) == 1);
    return byColumns
        ? product(right.transpose(-2, -1), left.transpose(-2, -1), null).transpose(-2, -1)
        : product(left, right, null);
  }
}
