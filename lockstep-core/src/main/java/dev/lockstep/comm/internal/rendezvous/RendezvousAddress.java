package dev.lockstep.comm.internal.rendezvous;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.internal.Json;
import java.util.List;
import java.util.Optional;

/**
 * Where rank 0 listens.
 *
 * @param hosts names and addresses, of which any one may do
 * @param ticket tells this meeting from an earlier one, whose address may still lie about. In a
 *     file, it is also the secret that ranks prove
 */
record RendezvousAddress(List<String> hosts, int port, String ticket) {
  String toJson() {
    return Json.MAPPER.valueToTree(this).toString();
  }

  static Optional<RendezvousAddress> parse(String text) {
    try {
      return text.isEmpty()
          ? Optional.empty()
          : Optional.of(Json.MAPPER.readValue(text, RendezvousAddress.class));
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }
}
