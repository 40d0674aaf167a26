package dev.lockstep.examples.heat;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Solves the heat equation on the unit square by explicit finite differences, and writes each time
 * step as a frame. It uses the JDK alone, as a solver in C would use no library. Its arguments are
 * the first temperature, and those of the four sides.
 */
public final class Plate {
  public static final int SIDE = 32;
  public static final int STEPS = 40;
  static final double SPACING = 1.0 / (SIDE + 1);

  /** The time step over the spacing squared. Above 0.25 the scheme is unstable. */
  private static final double RATIO = 0.2;

  private static final int SUBSTEPS = 10;
  static final double STEP_TIME = SUBSTEPS * RATIO * SPACING * SPACING;

  /** With a frame of boundary points. */
  private double[][] now = new double[SIDE + 2][SIDE + 2];

  private double[][] next = new double[SIDE + 2][];

  public Plate(double initial, double left, double right, double bottom, double top) {
    for (int y = 0; y < SIDE + 2; y++) {
      Arrays.fill(now[y], y == 0 ? bottom : y == SIDE + 1 ? top : initial);
      now[y][0] = left;
      now[y][SIDE + 1] = right;
      next[y] = now[y].clone();
    }
  }

  public static void main(String[] arguments) throws IOException {
    double[] given = new double[arguments.length];
    for (int i = 0; i < given.length; i++) {
      given[i] = Double.parseDouble(arguments[i]);
    }
    Plate plate = new Plate(given[0], given[1], given[2], given[3], given[4]);
    byte[] name = "temperature".getBytes(UTF_8);
    int length = 4 * Integer.BYTES + name.length + SIDE * SIDE * Float.BYTES;
    try (OutputStream out = new FileOutputStream(FileDescriptor.out)) {
      for (int step = 0; step < STEPS; step++) {
        ByteBuffer frame =
            ByteBuffer.allocate(8 + length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put("LKS1".getBytes(UTF_8))
                .putInt(length);
        frame
            .putInt(step)
            .putInt(1)
            .putInt(name.length)
            .put(name)
            .putInt(SIDE * SIDE)
            .asFloatBuffer()
            .put(plate.advance());
        out.write(frame.array());
      }
    }
  }

  /** The inner points one step later, row by row from the bottom. */
  public float[] advance() {
    float[] field = new float[SIDE * SIDE];
    for (int substep = 0; substep < SUBSTEPS; substep++) {
      for (int y = 1; y <= SIDE; y++) {
        for (int x = 1; x <= SIDE; x++) {
          next[y][x] =
              now[y][x]
                  + RATIO
                      * (now[y - 1][x]
                          + now[y + 1][x]
                          + now[y][x - 1]
                          + now[y][x + 1]
                          - 4 * now[y][x]);
          field[(y - 1) * SIDE + x - 1] = (float) next[y][x];
        }
      }
      double[][] before = now;
      now = next;
      next = before;
    }
    return field;
  }
}
