package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.Share;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntSupplier;

/**
 * One matrix's products in a step of PowerSGD, as views that are made once, in the current scope. M
 * is the rank's gradient plus its residual, and lies where the gradient did. P and Q are kept
 * transposed. Each replica does its part of a product.
 */
final class FactoredMatrix {
  /**
   * In floats: a tile stays in a core's cache between its two products. Tiles do not depend on the
   * replicas, so ranks that have different numbers of those still form the sum by the same calls,
   * and round it alike.
   */
  private static final long TILE = 64 << 10;

  /** A product with its destination. */
  private record Product(Tensor left, Tensor right, Tensor result) {
    void write() {
      if (result.numel() > 0) {
        Tensor.call("mm.out", left, right, result);
      }
    }
  }

  /**
   * Some rows of the matrix as it lies in memory, with the factors of this rank's part of the sum,
   * and of the sum.
   */
  private record Tile(Tensor residual, Product own, Product sum) {}

  final PowerSgd.Matrix matrix;
  final Tensor p;
  final Tensor q;

  /** By replica. */
  private final List<Product> ofP = new ArrayList<>();

  private final List<Product> ofQ = new ArrayList<>();
  private final List<List<Tile>> tiles = new ArrayList<>();

  /**
   * @param ownQ for this rank's term of {@code q}
   * @param turns gives the replica that takes the next tile
   */
  FactoredMatrix(
      PowerSgd state,
      PowerSgd.Matrix matrix,
      Tensor p,
      Tensor ownQ,
      Tensor q,
      int replicas,
      IntSupplier turns) {
    this.matrix = matrix;
    this.p = p;
    this.q = q;
    Tensor m =
        matrix.slot().in(state.shared.store.gradient).reshape(matrix.rows(), matrix.columns());
    Tensor residual = matrix.slot().in(state.residual).reshape(matrix.rows(), matrix.columns());
    for (int replica = 0; replica < replicas; replica++) {
      Share rows = Share.of(matrix.rows(), replica, replicas);
      Share columns = Share.of(matrix.columns(), replica, replicas);
      ofP.add(new Product(matrix.q(), part(m, 0, rows).transpose(0, 1), part(p, 1, rows)));
      ofQ.add(new Product(p, part(m, 1, columns), part(ownQ, 1, columns)));
      tiles.add(new ArrayList<>());
    }
    boolean byColumns = matrix.slot().byColumns();
    Tensor stored = byColumns ? m.transpose(0, 1) : m;
    Tensor storedResidual = byColumns ? residual.transpose(0, 1) : residual;
    long height = Math.max(state.rank, TILE / stored.size(1));
    for (long start = 0; start < stored.size(0); start += height) {
      Share rows = new Share(start, Math.min(height, stored.size(0) - start));
      Tensor gradient = part(stored, 0, rows);
      Function<Tensor, Product> product =
          factor ->
              new Product(
                  part(byColumns ? factor : p, 1, rows).transpose(0, 1),
                  byColumns ? p : factor,
                  gradient);
      tiles
          .get(turns.getAsInt())
          .add(new Tile(part(storedResidual, 0, rows), product.apply(ownQ), product.apply(q)));
    }
  }

  void addResidual(int replica) {
    tiles.get(replica).forEach(tile -> tile.sum().result().addInPlace(tile.residual(), 1));
  }

  /** This rank's term of P = MQ, with the last step's Q. */
  void writeP(int replica) {
    ofP.get(replica).write();
  }

  void orthonormaliseP() {
    float[] values = p.toFloatArray();
    GramSchmidt.orthonormalise(values, (int) p.size(0));
    p.copyFrom(Tensor.of(values, p.shape()));
  }

  /** This rank's term of Q = M'P. */
  void writeQ(int replica) {
    ofQ.get(replica).write();
  }

  /**
   * Keeps what P leaves out of M as the residual, and puts the sum PQ' in M's place. Taking off
   * this rank's own term, and not a share of the sum, makes that a projection: the ranks' residuals
   * cannot grow apart while their sum stays small.
   */
  void expand(int replica) {
    for (Tile tile : tiles.get(replica)) {
      Product own = tile.own();
      Tensor.call("addmm.out", own.result(), own.left(), own.right(), 1, -1, tile.residual());
      tile.sum().write();
    }
  }

  private static Tensor part(Tensor whole, int dim, Share share) {
    return whole.narrow(dim, share.start(), share.length());
  }
}
