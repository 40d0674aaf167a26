package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.comm.internal.Handshake;
import dev.lockstep.comm.internal.Link;
import dev.lockstep.spark.internal.ranks.Desk;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DeskTest {
  @Test
  void onlyTheTokenOpensTheDriversPort() throws IOException {
    try (Desk desk =
        new Desk(
            Local.SPARK.sparkContext(), (link, request) -> link.send(Link.message("served")))) {
      Desk.Address right = desk.address();
      assertThat(InetAddress.getByName(right.host()).isLoopbackAddress()).isTrue();
      assertThat(right.toString()).doesNotContain(right.token());
      Desk.Address wrong = new Desk.Address(right.host(), right.port(), "guess");
      assertThatThrownBy(() -> wrong.call(Link.message("fetch")))
          .hasCauseInstanceOf(Handshake.Refused.class);
      try (Link link = right.call(Link.message("fetch"))) {
        assertThat(Link.typeOf(link.receive(Duration.ofSeconds(30)))).isEqualTo("served");
      }
    }
  }
}
