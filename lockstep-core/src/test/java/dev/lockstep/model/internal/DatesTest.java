package dev.lockstep.model.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.model.internal.cells.Dates;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DatesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2024-02-29                               | 2024-02-29T00:00    | 2024-02-29T00:00
          2024/3/4 5:06                            | 2024-03-04T05:06    | 2024-03-04T05:06
          2024-03-04T05:06:07.123456789012+01:00   | 2024-03-04T05:06:07 | 2024-03-04T05:06:07
          3/4/69                                   | 1969-04-03T00:00    | 1969-03-04T00:00
          13-04-68 12:05 am                        | 2068-04-13T00:05    |
          04/13/2024, 1:05:09PM UTC                |                     | 2024-04-13T13:05:09
          3. 4. 2024                               | 2024-04-03T00:00    | 2024-04-03T00:00
          Sept. 5, 2024                            | 2024-09-05T00:00    | 2024-09-05T00:00
          5-MAY-24                                 | 2024-05-05T00:00    | 2024-05-05T00:00
          2023-02-29                               |                     |
          2024-03-04 24:00                         |                     |
          2024-03/04                               |                     |
          1.2.10                                   |                     |
          3/4/202                                  |                     |
          Marz 5, 2024                             |                     |
          """)
  void aDateIsReadInEachOrderThatItsSpellingAllows(
      String text, LocalDateTime dayFirst, LocalDateTime monthFirst) {
    assertThat(Dates.readings(text)).isEqualTo(new Dates.Readings(dayFirst, monthFirst));
  }

  @Test
  void aTypedDateIsReadAsItsText() {
    for (Object typed :
        List.of(
            LocalDate.of(2024, 3, 4),
            LocalDate.MAX,
            LocalDateTime.of(2024, 3, 4, 5, 6, 7, 8),
            OffsetDateTime.parse("2024-03-04T05:06:07.5+09:00"))) {
      assertThat(Dates.readings(typed)).isEqualTo(Dates.readings(typed.toString()));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "13:45, 13:45",
    "13:45:10.5, 13:45:10",
    "1:45 PM, 13:45",
    "12:00am, 00:00",
    "24:00:00, 00:00",
    "13:45:10+01, 13:45:10"
  })
  void aTimeOfDayIsReadInWholeSeconds(String text, LocalTime time) {
    assertThat(Dates.timeOfDay(text)).isEqualTo(time).isEqualTo(Dates.timeOfDay(time.withNano(5)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"2:1", "25:10", "16:9", "10:60", "12:30 sharp", "2024-03-04 05:06", "a:b"})
  void otherTextIsNoTimeOfDay(String text) {
    assertThat(Dates.timeOfDay(text)).isNull();
  }
}
