package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.services.Simulation;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class IngestTest {
  @Test
  void refusalsReachTheirClientAndTheRestIsAdmittedOnce(@TempDir Path folder) throws IOException {
    try (Receiver receiver = new Receiver(2, 10)) {
      String address = receiver.address().toString();
      Path token = Files.writeString(folder.resolve("token"), "wrong");
      assertThatThrownBy(() -> Simulation.open(address, token, 7, 1)).hasMessageContaining("token");
      Files.writeString(token, receiver.token.secret() + "\n");
      assertThatThrownBy(() -> Simulation.open(address, token, 7, 1, 2))
          .hasMessageContaining("1 parameter, and 2 came");
      Map<String, Map<String, float[]>> bad =
          Map.of(
              "\"v\" is unknown", Map.of("v", new float[2]),
              "lacks the field u", Map.of(),
              "has 3 values", Map.of("u", new float[3]),
              "not finite", Map.of("u", new float[] {0, Float.POSITIVE_INFINITY}),
              "a frame has", Map.of("u", new float[StepFrames.MOST_BYTES / 4]));
      try (Simulation simulation = Simulation.open(address, token, 7, 3)) {
        bad.forEach(
            (message, fields) ->
                assertThatThrownBy(
                        () -> {
                          simulation.send(0, fields);
                          simulation.finish();
                        })
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining(message));
        assertThat(receiver.closed).isEmpty();
        simulation.send(0, Map.of("u", new float[] {12, 6}));
        simulation.send(0, Map.of("u", new float[2]));
        simulation.finish();
      }
      Batch all = receiver.buffer.layout().batchOf(receiver.buffer.draw(9), Batch::new);
      assertThat(all.inputs().only().toFloatArray()).containsExactly(0.5f, -1);
      assertThat(all.labels().only().toFloatArray()).containsExactly(1, -2);
      assertThat(receiver.closed).containsExactly(7L);
    }
  }

  @Test
  void aPipeThatIsNotFramesIsRefused() {
    Map.of(
            "hello, world",
            "standard error",
            "LKS1~~~~",
            "a frame has",
            "LKS1\t\0\0\0ab",
            "middle of a frame",
            "LK",
            "middle of a frame")
        .forEach(
            (text, message) ->
                assertThatThrownBy(
                        () -> StepFrames.read(new ByteArrayInputStream(text.getBytes(UTF_8))))
                    .hasMessageContaining(message));
  }

  @ParameterizedTest
  @EnumSource(Design.Method.class)
  void parametersAreSeededAndAllButUniformOnesAreSpreadEvenly(Design.Method method) {
    List<Space.Range> ranges = List.of(new Space.Range("a", 10, 18), new Space.Range("b", 0, 1));
    Design design = new Design(method, ranges, 8, 3);
    List<Integer> strata =
        LongStream.range(0, 8).mapToObj(id -> (int) design.parameters(id)[0]).toList();
    assertThat(strata).allMatch(stratum -> stratum >= 10 && stratum < 18);
    assertThat(Set.copyOf(strata).size()).isBetween(method == Design.Method.UNIFORM ? 2 : 7, 8);
    assertThat(design.parameters(9))
        .isEqualTo(new Design(method, ranges, 8, 3).parameters(9))
        .isNotEqualTo(new Design(method, ranges, 8, 4).parameters(9));
  }
}
