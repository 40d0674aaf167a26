package dev.lockstep.tensor;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Libtorch;
import dev.lockstep.tensor.internal.Script;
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
import java.util.function.Consumer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.pytorch.DeviceOptional;
import org.bytedeco.pytorch.IValue;
import org.bytedeco.pytorch.IValueVector;
import org.bytedeco.pytorch.JitModule;
import org.bytedeco.pytorch.Obj;
import org.bytedeco.pytorch.global.torch;

/** A script as libtorch's interpreter has it. */
final class LoadedScript implements Script {
  private final JitModule module;

  private LoadedScript(JitModule module) {
    this.module = module;
  }

  static Script load(Path file) {
    Require.that(Files.isRegularFile(file), "there is no file " + file);
    Libtorch.load();
    try {
      JitModule module = read(file, Gpus.HOST);
      Operator.checked(() -> module.get_method("forward")).close();
      return new LoadedScript(module);
    } catch (LockstepException e) {
      throw new BadInputException(
          file + " is not a module saved by torch.jit.save: " + lastLine(e), e);
    }
  }

  @Override
  public Tensors parameters() {
    return collect(
        found -> {
          var list = alive().named_parameters();
          var each = list.begin();
          for (long left = list.size(); left > 0; left--, each.increment()) {
            found.accept(each.access().name().getString(), each.access().value());
          }
        });
  }

  @Override
  public Tensors buffers() {
    return collect(
        found -> {
          var list = alive().named_buffers();
          var each = list.begin();
          for (long left = list.size(); left > 0; left--, each.increment()) {
            found.accept(each.access().name().getString(), each.access().value());
          }
        });
  }

  @Override
  public void set(String name, Tensor value) {
    List<String> path = List.of(name.split("\\.", -1));
    try (PointerScope temporaries = new PointerScope()) {
      Operator.checked(
          () -> {
            Obj owner = alive()._ivalue();
            for (String step : path.subList(0, path.size() - 1)) {
              owner = owner.getAttr(step).toObject();
            }
            owner.setAttr(path.get(path.size() - 1), value.boxed());
            return owner;
          });
    }
  }

  @Override
  public void setTraining(String name, boolean training) {
    forEachModule(
        (found, each) -> {
          if (found.equals(name)) {
            each.train(training);
          }
        });
  }

  @Override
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

  @Override
  public boolean assignsAttributes() {
    try (var graphs = alive().dump_to_str(true, false, false)) {
      return graphs.getString().contains("prim::SetAttr[");
    }
  }

  @Override
  public List<Tensor> forward(List<Tensor> arguments) {

    try (IValueVector stack =
            new IValueVector(arguments.stream().map(Tensor::boxed).toArray(IValue[]::new));
        IValue result = Operator.checked(() -> run(stack))) {
      List<Tensor> results = new ArrayList<>();
      Operator.collect(result, results);
      return results;
    } catch (LockstepException e) {
      throw new LockstepException(lastLine(e), e);
    }
  }

  /** Only the loader reaches the tensors that are constants of the code. */
  @Override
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
      return new LoadedScript(read(file, gpu));
    } finally {
      Disk.deleteFolder(folder);
    }
  }

  @Override
  public void save(Path file) {
    Disk.publish(
        file,
        draft ->
            Operator.checked(
                () -> {
                  alive().save(draft.toString());
                  return draft;
                }));
  }

  @Override
  public void close() {
    module.deallocate();
  }

  private static JitModule read(Path file, int place) {
    String device = Gpus.name(place);
    try (PointerScope temporaries = new PointerScope()) {
      return Operator.checked(
          () -> {
            JitModule module =
                torch.load(
                    file.toString(),
                    new DeviceOptional(new org.bytedeco.pytorch.Device(device)),
                    true);
            ScriptDevices.replaceAll(module, device);
            return module.retainReference();
          });
    }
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

  private static Tensors collect(Consumer<BiConsumer<String, org.bytedeco.pytorch.Tensor>> source) {
    Map<String, Tensor> found = new LinkedHashMap<>();
    try (PointerScope temporaries = new PointerScope()) {
      source.accept(
          (name, value) -> {
            Tensor tensor =
                found.values().stream()
                    .filter(each -> each.handle().is_same(value))
                    .findFirst()
                    .orElseGet(() -> Tensor.borrowed(value));
            OperatorArgument.kept(tensor.handle());
            found.put(name, tensor);
          });
    }
    return Tensors.of(found);
  }

  /** The interpreter's traceback ends in the cause. */
  private static String lastLine(LockstepException e) {
    return String.valueOf(e.getMessage())
        .lines()
        .filter(line -> !line.isBlank())
        .reduce("", (before, line) -> line);
  }
}
