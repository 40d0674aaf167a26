package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;

/** A row for each id. */
public record Lookup(Weight table, long paddingId) implements TableRead {
  public Value of(Value ids) {
    return read(ids, ids.shape());
  }

  @Override
  public void bind(Node node, Binding on) {
    Tensor ids = on.tensor(node.input(0)).reshape(-1);
    Tensor rows = on.tensor(node.output()).reshape(ids.numel(), -1);
    on.run(
        () -> Tensor.call("index_select.out", table.tensor().detach(), 0, table.places(ids), rows));
  }

  @Override
  public Rows rows(Tensor ids, Tensor gradient) {
    return new Rows(table.places(ids).toLongArray(), gradient.reshape(ids.numel(), -1));
  }
}
