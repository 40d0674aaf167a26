package dev.lockstep.tensor.internal.ops;

import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.Block;
import org.bytedeco.pytorch.FunctionVector;
import org.bytedeco.pytorch.GraphFunction;
import org.bytedeco.pytorch.JitModule;
import org.bytedeco.pytorch.JitNode;
import org.bytedeco.pytorch.Symbol;
import org.bytedeco.pytorch.global.torch;
import org.bytedeco.pytorch.global.torch.TypeKind;

/**
 * Rewrites the devices that a script's code names. Tracing writes down the device of every tensor
 * that the module makes, and libtorch's loader maps only those of stored tensors.
 */
final class ScriptDevices {
  private ScriptDevices() {}

  /** Before the module first runs, since the interpreter then keeps a copy of the code. */
  static void replaceAll(JitModule module, String device) {
    try (PointerScope temporaries = new PointerScope()) {
      FunctionVector functions = module._ivalue().compilation_unit().get_functions();
      for (long index = 0; index < functions.size(); index++) {
        GraphFunction function = torch.tryToGraphFunction(functions.get(index));
        if (function != null) {
          replaceIn(function.graph().block(), device);
        }
      }
    }
  }

  private static void replaceIn(Block block, String device) {
    long end = block.return_node().address();
    for (JitNode node = block.nodes().front(); node.address() != end; node = node.next()) {
      for (long inner = 0; inner < node.blocks().size(); inner++) {
        replaceIn(node.blocks().at(inner), device);
      }
      if (is(node, "prim::Constant")
          && node.output().type().get().kind().intern() == TypeKind.DeviceObjType) {
        node.s_(Symbol.attr("value"), new BytePointer(device));
      } else if (is(node, "aten::cuda") || is(node, "aten::cpu")) {
        JitNode replaced = node;
        node = replaced.replaceWithNewSymbol(Symbol.aten(device.equals("cpu") ? "cpu" : "cuda"));
        replaced.destroy();
      }
    }
  }

  private static boolean is(JitNode node, String kind) {
    return node.kind().asInt() == Symbol.fromQualString(kind).asInt();
  }
}
