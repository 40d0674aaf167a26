package dev.lockstep.model.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.columns.Vocabulary;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CellsTest {
  @Property(seed = "1")
  void aNumberMeansTheSameTypedOrWritten(@ForAll double value, @ForAll float narrow) {
    assertThat(Cells.number(" " + value + "\u00a0")).isEqualTo(Cells.number(value));
    assertThat(Cells.number(Cells.text(value))).isCloseTo(Cells.number(value), within(0.0));
    assertThat((float) Cells.number(Float.toString(narrow))).isEqualTo(narrow);
  }

  @Property(seed = "1")
  void anyTextIsReadOrDeclinedWithoutAnException(@ForAll long seed) {
    Random random = new Random(seed);
    for (int trial = 0; trial < 100; trial++) {
      String text =
          random
              .ints(random.nextInt(12), 0, 20)
              .mapToObj(i -> "0011223.,-+e/:[] 'Jd".substring(i, i + 1))
              .collect(Collectors.joining());
      assertThat(Double.isNaN(Cells.number(text)))
          .as(text)
          .isEqualTo(!text.strip().matches("[-+]?(\\d+\\.?\\d*|\\.\\d+)(e[-+]?\\d+)?"));
      assertThat(text).contains(Cells.key(text));
      assertThat(Cells.elements(text) != null).isEqualTo(text.strip().matches("\\[.*]"));
      assertThat(Dates.read(text, Dates.Order.DAY_FIRST) == null || text.length() >= 6).isTrue();
    }
  }

  @Property(seed = "1")
  void aDateIsTheSameInEverySpelling(
      @ForAll @IntRange(min = 0, max = 30_000) int day,
      @ForAll @IntRange(min = 0, max = 1439) int minute) {
    LocalDateTime time = LocalDate.ofEpochDay(day).atStartOfDay().plusMinutes(minute);
    for (String pattern :
        List.of(
            "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'",
            "yyyy/M/d H:mm",
            "dd.MM.yyyy HH:mm",
            "d-MMM-yy HH:mm",
            "MMMM d, yyyy h:mm a",
            "d/M/yyyy H:mm")) {
      assertThat(
              Dates.read(
                  time.format(DateTimeFormatter.ofPattern(pattern, Locale.US)),
                  Dates.Order.DAY_FIRST))
          .as(pattern)
          .isEqualTo(time);
    }
    boolean ambiguous = time.getDayOfMonth() <= 12 && time.getDayOfMonth() != time.getMonthValue();
    assertThat(
            Dates.read(
                time.format(DateTimeFormatter.ofPattern("M/d/yyyy H:mm", Locale.US)),
                Dates.Order.UNKNOWN))
        .isEqualTo(ambiguous ? null : time);
  }

  /** The expected values are scikit-learn's {@code murmurhash3_32(text, positive=True)}. */
  @ParameterizedTest
  @CsvSource({"hello, 613153351", "foo, 4138058784"})
  void aHashedIdIsUnsignedMurmur3(String text, long hash) {
    assertThat(Vocabulary.hashed(1000).idOf(text)).isEqualTo(hash % 1000);
  }
}
