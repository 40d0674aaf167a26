package dev.lockstep.model.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ValuesTest {
  @Property(seed = "1", tries = 2000)
  void digitsAreTheNumberThatTheirTextIs(@ForAll long seed) {
    Random random = new Random(seed);
    // Halfway between two floats is where rounding twice would show.
    float near = (float) Math.scalb(random.nextGaussian(), random.nextInt(40) - 10);
    BigDecimal exact =
        new BigDecimal(near + (double) Math.ulp(near) / 2)
            .round(new MathContext(random.nextBoolean() ? 18 : 1 + random.nextInt(18)));
    exact =
        exact.setScale(
            Math.max(0, Math.min(Values.MOST_DECIMALS, exact.scale())), RoundingMode.DOWN);
    ValuesBuilder builder = new ValuesBuilder(1);
    builder.addNumber(Values.written(exact.scale()), exact.unscaledValue().longValueExact());
    Values values = builder.build();

    assertThat(values.cell(0)).isEqualTo(exact.toPlainString());
    assertThat(values.number(0)).isEqualTo(Cells.number(exact.toPlainString()));
  }

  @Test
  void codingASliceKeepsItsCellsAndJoinsEqualOnes() {
    ValuesBuilder builder = new ValuesBuilder(1);
    Arrays.asList("skipped", 7L, "a", null, 7L, 7.0, "a", 0.1f, Double.NaN).forEach(builder::add);
    Values coded = builder.build().slice(1, 8).coded();

    assertThat(IntStream.range(0, 8).mapToObj(coded::cell))
        .containsExactly(7L, "a", null, 7L, 7.0, "a", 0.1f, null);
    assertThat(coded.dictionary().size()).isEqualTo(4);
  }
}
