package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostsTest {
  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aHostFileReadsHoweverItWasSaved(String encoding, @TempDir Path folder) throws IOException {
    Path file =
        Files.write(
            folder.resolve("hosts"),
            "\uFEFF# rack 1\r\na slots=2 max_slots=4\r\n\r\nme@b:3 # slow\r\nc\r\nc\r\n d\t"
                .getBytes(Charset.forName(encoding)));
    assertThat(Hosts.read(file)).isEqualTo(Hosts.parse("a:2,me@b:3,c:2,d"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"-oProxyCommand=x", "a;b", "$(id)", "a:0", "a:-1", "a:two", "a:99999"})
  void whatIsNoHostIsRefused(String entry) {
    assertThatThrownBy(() -> Hosts.parse(entry)).isInstanceOf(BadInputException.class);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "a:2,b:2 | 0 | a:2,b:2",
        "a:2,b:2,c:2 | 3 | a:2,b:1",
        "a,b | 0 | a:1,b:1",
        "a,b | 5 | a:3,b:2",
        "a:1,b | 4 | a:1,b:3"
      })
  void ranksFillSlotsAndSpreadOverTheRest(String hosts, int procs, String filled) {
    assertThat(Hosts.fill(Hosts.parse(hosts), procs)).isEqualTo(Hosts.parse(filled));
  }
}
