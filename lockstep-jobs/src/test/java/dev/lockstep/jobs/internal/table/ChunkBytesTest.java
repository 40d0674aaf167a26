package dev.lockstep.jobs.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class ChunkBytesTest {
  private static ByteBuffer copy(ByteBuffer written) {
    return ChunkBytes.buffer(written.remaining()).put(written).flip();
  }

  @Property(seed = "1", tries = 100)
  void everyCellAndPlaceComesBack(@ForAll long seed) {
    Random random = new Random(seed);
    int rows = random.nextInt(300);
    int shift = random.nextInt(64);
    ValuesBuilder builder = new ValuesBuilder(1);
    for (int row = 0; row < rows; row++) {
      switch (random.nextInt(6)) {
        case 0 -> builder.add(null);
        case 1 -> builder.add("\u00e9\u20ac".repeat(random.nextInt(400)));
        case 2 -> builder.add(new Numeral("1,5", random.nextGaussian()));
        case 3 -> builder.add(Arrays.asList("a", null, List.of("1", "2")));
        default ->
            builder.addNumber(Values.written(random.nextInt(20)), random.nextLong() >> shift);
      }
    }
    Values values = builder.build();
    RowLocations places =
        new RowLocations(
            "t.csv:", 5_000_000_000L, IntStream.range(0, rows).map(row -> 3 * row).toArray());

    ChunkBytes bytes = new ChunkBytes(rows);
    Values valuesBack = ChunkBytes.values(copy(bytes.of(values)), rows);
    RowLocations placesBack = ChunkBytes.places(copy(bytes.of(places)), rows);

    assertThat(valuesBack.size()).isEqualTo(rows);
    for (int row = 0; row < rows; row++) {
      assertThat(valuesBack.cell(row)).isEqualTo(values.cell(row));
      assertThat(placesBack.of(row)).isEqualTo(places.of(row));
    }
  }
}
