package dev.lockstep.tensor.internal.ops;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;

/**
 * Moves tensors between the places of {@link Gpus}. A tensor that is where it should be is returned
 * as it is, and any other result is in the current scope.
 */
public final class DeviceTensors {
  private DeviceTensors() {}

  /** Waits for the copy, and pins no memory: for weights, and for reading. */
  public static Tensor move(Tensor tensor, int place) {
    return Gpus.of(tensor) == place ? tensor : tensor.to(Gpus.name(place), false);
  }

  public static Tensor toHost(Tensor tensor) {
    return move(tensor, Gpus.HOST);
  }

  /** The caller does not wait for the GPU. */
  public static Tensor send(Tensor tensor, int place) {
    return Gpus.of(tensor) == place ? tensor : tensor.to(Gpus.name(place), true);
  }

  public static Tensor beside(Tensor tensor, Tensor other) {
    return send(tensor, Gpus.of(other));
  }

  /** float32 elements of one value. Unlike {@link Tensor#full}, a large one gets huge pages. */
  public static Tensor full(int place, double value, long... shape) {
    return place == Gpus.HOST
        ? Tensor.empty(DType.FLOAT32, shape).fill(value)
        : Tensor.call("full", shape, value, DType.FLOAT32, null, Gpus.name(place)).get(0);
  }
}
