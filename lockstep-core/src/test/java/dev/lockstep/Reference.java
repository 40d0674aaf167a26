package dev.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/** The values that {@code checks/reference.py} took from PyTorch and scikit-learn. */
public final class Reference {
  private static final Path FOLDER = Path.of("../lockstep-core/src/test/resources/reference");
  private static final Tensors TENSORS =
      Safetensors.read(FOLDER.resolve("tensors.safetensors")).map(Tensor::keep);

  private Reference() {}

  public static Tensor tensor(String name) {
    return TENSORS.get(name);
  }

  /** The tensors under a prefix, by the rest of their names. */
  public static Tensors tensors(String prefix) {
    Map<String, Tensor> found = new TreeMap<>();
    TENSORS
        .asMap()
        .forEach(
            (name, tensor) -> {
              if (name.startsWith(prefix + "/")) {
                found.put(name.substring(prefix.length() + 1), tensor);
              }
            });
    return Tensors.of(found);
  }

  public static JsonNode numbers(String name) {
    try {
      return Json.MAPPER.readTree(FOLDER.resolve("numbers.json").toFile()).required(name);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void assertClose(String what, Tensor actual, Tensor expected) {
    assertThat(actual.shape()).as("shape of " + what).isEqualTo(expected.shape());
    // AssertJ's comparison takes quadratic time.
    assertArrayEquals(expected.toDoubleArray(), actual.toDoubleArray(), 2e-5, what);
  }

  public static void assertClose(Tensors actual, Tensors expected) {
    assertThat(actual.asMap().keySet()).isEqualTo(expected.asMap().keySet());
    expected.asMap().forEach((name, tensor) -> assertClose(name, actual.get(name), tensor));
  }
}
