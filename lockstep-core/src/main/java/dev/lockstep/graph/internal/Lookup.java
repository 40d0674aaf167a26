package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.Tensor;
import java.util.List;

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
  public List<OnnxValue> export(Node node, Translation to) {
    return List.of(to.stored(table.tensor()).gather(0, to.of(node.input(0))));
  }

  @Override
  public Rows rows(Tensor ids, Tensor gradient) {
    return new Rows(table.places(ids).toLongArray(), gradient.reshape(ids.numel(), -1));
  }
}
