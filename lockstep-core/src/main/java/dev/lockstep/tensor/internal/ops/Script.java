package dev.lockstep.tensor.internal.ops;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.DeviceOptional;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.JitModule;
import org.bytedeco.pytorch.Obj;
import org.bytedeco.pytorch.global.torch;

/** A TorchScript file, as libtorch's interpreter has it. It is code. */
public final class Script implements AutoCloseable {
  private final JitModule module;

  private Script(JitModule module) {
    this.module = module;
  }

  /** On the host, wherever it was saved from. */
  public static Script load(Path file) {
    Require.that(Files.isRegularFile(file), "there is no file " + file);
    Libtorch.load();
    try {
      JitModule module = read(file, Gpus.HOST);
      NativeCalls.checked(() -> module.get_method("forward")).close();
      return new Script(module);
    } catch (LockstepException e) {
      throw new BadInputException(
          file + " is not a module saved by torch.jit.save: " + lastLine(e), e);
    }
  }

  /** By dotted name, in the current scope. A tied one is one tensor under each name. */
  public Tensors parameters() {
    Map<String, Tensor> found = new LinkedHashMap<>();
    try (PointerScope temporaries = new PointerScope()) {
      var list = alive().named_parameters();
      var each = list.begin();
      for (long left = list.size(); left > 0; left--, each.increment()) {
        collect(found, each.access().name().getString(), each.access().value());
      }
    }
    return Tensors.of(found);
  }

  public Tensors buffers() {
    Map<String, Tensor> found = new LinkedHashMap<>();
    try (PointerScope temporaries = new PointerScope()) {
      var list = alive().named_buffers();
      var each = list.begin();
      for (long left = list.size(); left > 0; left--, each.increment()) {
        collect(found, each.access().name().getString(), each.access().value());
      }
    }
    return Tensors.of(found);
  }

  /** Makes {@code value} itself the parameter or buffer of this name. */
  public void set(String name, Tensor value) {
    List<String> path = List.of(name.split("\\.", -1));
    try (PointerScope temporaries = new PointerScope()) {
      NativeCalls.run(() -> ownerOf(path).setAttr(path.get(path.size() - 1), Handles.boxed(value)));
    }
  }

  /** Switches the submodule of this dotted name, or with none the whole, and all within it. */
  public void setTraining(String name, boolean training) {
    forEachModule(
        (found, each) -> {
          if (found.equals(name)) {
            each.train(training);
          }
        });
  }

  /** The dotted names of the modules that are in evaluation mode. */
  public Set<String> inEvaluation() {
    Set<String> names = new HashSet<>();
    forEachModule(
        (name, each) -> {
          if (!each.is_training()) {
            names.add(name);
          }
        });
    return names;
  }

  /** Whether any of its methods assigns to an attribute of a module. */
  public boolean assignsAttributes() {
    try (var graphs = alive().dump_to_str(true, false, false)) {
      return graphs.getString().contains("prim::SetAttr[");
    }
  }

  /** Runs {@code forward}, which returns a tensor or a tuple of them. */
  public List<Tensor> forward(List<Tensor> arguments) {

    try (IValueVector stack =
            new IValueVector(arguments.stream().map(Handles::boxed).toArray(IValue[]::new));
        IValue result = NativeCalls.checked(() -> run(stack))) {
      List<Tensor> results = new ArrayList<>();
      NativeCalls.visit(result, tensor -> results.add(adopt(tensor)));
      return results;
    } catch (LockstepException e) {
      throw new LockstepException(lastLine(e), e);
    }
  }

  /**
   * A new script on that GPU. Only the loader reaches the tensors that are constants of the code.
   */
  public Script copyTo(int gpu) {
    Path folder;
    try {
      folder = Files.createTempDirectory("lockstep-script");
    } catch (IOException e) {
      throw Disk.cannotWrite(Path.of(System.getProperty("java.io.tmpdir")), e);
    }
    try {
      Path file = folder.resolve("module.pt");
      save(file);
      return new Script(read(file, gpu));
    } finally {
      Disk.deleteFolder(folder);
    }
  }

  /** Writes a file that {@code torch.jit.load} reads, whole or not at all. */
  public void save(Path file) {
    Disk.publish(file, draft -> NativeCalls.run(() -> alive().save(draft.toString())));
  }

  @Override
  public void close() {
    module.deallocate();
  }

  private static JitModule read(Path file, int place) {
    String device = Gpus.name(place);
    try (PointerScope temporaries = new PointerScope()) {
      var target = NativeCalls.checked(() -> new org.bytedeco.pytorch.Device(device));
      JitModule module =
          NativeCalls.checked(() -> torch.load(file.toString(), new DeviceOptional(target), true));
      NativeCalls.run(() -> ScriptDevices.replaceAll(module, device));
      return module.retainReference();
    }
  }

  private Obj ownerOf(List<String> path) {
    Obj owner = alive()._ivalue();
    for (String step : path.subList(0, path.size() - 1)) {
      owner = owner.getAttr(step).toObject();
    }
    return owner;
  }

  private IValue run(IValueVector stack) {
    // The optimiser changes the graph after a few calls, and with it the rounding. The setting is
    // the native thread's, which a virtual thread leaves whenever it blocks.
    torch.setGraphExecutorOptimize(false);
    return alive().forward(stack);
  }

  private void forEachModule(BiConsumer<String, JitModule> visitor) {
    try (PointerScope temporaries = new PointerScope()) {
      var list = alive().named_modules();
      var each = list.begin();
      for (long left = list.size(); left > 0; left--, each.increment()) {
        var named = each.access();
        // The binding gives null for the empty name of the whole.
        visitor.accept(named.name() == null ? "" : named.name().getString(), named.value());
      }
    }
  }

  private JitModule alive() {
    if (module.isNull()) {
      throw new IllegalStateException("this script is closed");
    }
    return module;
  }

  private static void collect(
      Map<String, Tensor> found, String name, org.bytedeco.pytorch.Tensor value) {
    Stream<Tensor> tied = found.values().stream().filter(each -> Handles.of(each).is_same(value));
    Tensor tensor = tied.findFirst().orElseGet(() -> adopt(value));
    NativeCalls.kept(Handles.of(tensor));
    found.put(name, tensor);
  }

  /** A conversion that changes nothing gives the very same tensor, as one of ours. */
  private static Tensor adopt(org.bytedeco.pytorch.Tensor handle) {
    return Tensor.call("to.dtype_layout", handle).get(0);
  }

  /** The interpreter's traceback ends in the cause. */
  private static String lastLine(LockstepException e) {
    return String.valueOf(e.getMessage())
        .lines()
        .filter(line -> !line.isBlank())
        .reduce("", (before, line) -> line);
  }
}
