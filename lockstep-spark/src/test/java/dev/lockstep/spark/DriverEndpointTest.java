package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.comm.internal.membership.Handshake;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.spark.internal.ranks.DriverEndpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DriverEndpointTest {
  @Test
  void onlyTheTokenOpensTheDriversPort() throws IOException {
    try (DriverEndpoint desk =
        new DriverEndpoint(
            Local.SPARK.sparkContext(), (link, request) -> link.send(Link.message("served")))) {
      DriverEndpoint.Address right = desk.address();
      assertThat(InetAddress.getByName(right.host()).isLoopbackAddress()).isTrue();
      assertThat(right.toString()).doesNotContain(right.token());
      DriverEndpoint.Address wrong =
          new DriverEndpoint.Address(right.host(), right.port(), "guess");
      assertThatThrownBy(() -> wrong.call(Link.message("fetch")))
          .hasCauseInstanceOf(Handshake.Refused.class);
      try (Link link = right.call(Link.message("fetch"))) {
        assertThat(Link.typeOf(link.receive(Duration.ofSeconds(30)))).isEqualTo("served");
      }
    }
  }
}
