package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Setting;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.random.RandomGenerator;

/** A random change to a picture in training. */
public enum Augmentation {
  /** By up to a sixteenth of its side each way. The pixels at the edge fill the gap. */
  SHIFT,
  /** Left to right, half of the time. */
  FLIP;

  private static final int SIDE_IN_SHIFTS = 16;

  /** One, a list of them, or {@code none}. */
  public static List<Augmentation> read(Setting setting) {
    return setting.list().stream()
        .filter(each -> !Set.of("none", "false").contains(each.text()))
        .map(each -> each.choice(List.of("shift", "flip", "none")))
        .map(name -> valueOf(name.toUpperCase(Locale.ROOT)))
        .distinct()
        .sorted()
        .toList();
  }

  /** Changes the {@code [channels, size, size]} bytes from {@code start} on. */
  void apply(byte[] pixels, int start, int channels, int size, RandomGenerator random) {
    int most = this == SHIFT ? Math.max(1, Math.round((float) size / SIDE_IN_SHIFTS)) : 0;
    int right = random.nextInt(-most, most + 1);
    int down = random.nextInt(-most, most + 1);
    boolean mirrored = this == FLIP && random.nextBoolean();
    byte[] before = Arrays.copyOfRange(pixels, start, start + channels * size * size);
    for (int line = 0; line < channels * size; line++) {
      int y = line % size;
      int from = (line - y + within(y - down, size)) * size;
      for (int x = 0; x < size; x++) {
        pixels[start + line * size + x] =
            before[from + (mirrored ? size - 1 - x : within(x - right, size))];
      }
    }
  }

  private static int within(int place, int size) {
    return Math.max(0, Math.min(size - 1, place));
  }
}
