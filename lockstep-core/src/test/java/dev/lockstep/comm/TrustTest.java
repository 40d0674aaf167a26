package dev.lockstep.comm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.Ranks;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Daemons;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TrustTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final String SECRET = "the-secret-of-this-test";

  @TempDir Path folder;
  private int port;
  private Path run;

  @BeforeEach
  void choosePort() throws IOException {
    run = folder.resolve("run");
    try (ServerSocket free = new ServerSocket(0, 1, LOOPBACK)) {
      port = free.getLocalPort();
    }
  }

  private CompletableFuture<Integer> join(int rank, Path runFolder, String token, String patience)
      throws IOException {
    Map<String, String> variables =
        Ranks.variables(rank, 2, "LOCKSTEP_COORDINATOR", "127.0.0.1:" + port);
    variables.put("LOCKSTEP_START_TIMEOUT", patience);
    if (!token.isEmpty()) {
      Path file = Files.writeString(Files.createTempFile(folder, "token", ""), token + "\n");
      variables.put("LOCKSTEP_TOKEN_FILE", file.toString());
    }
    return join(variables, runFolder);
  }

  private static CompletableFuture<Integer> join(Map<String, String> variables, Path runFolder) {
    return Daemons.supply(
        "test",
        () -> {
          try (Group world = Group.join(new Variables(variables), runFolder)) {
            return world.size();
          }
        });
  }

  private Socket connect() {
    while (true) {
      try {
        return new Socket(LOOPBACK, port);
      } catch (IOException notYet) {
        Daemons.pause(Duration.ofMillis(10));
      }
    }
  }

  private List<Path> filesOfTheRun() throws IOException {
    try (Stream<Path> files = Files.list(run)) {
      return files.toList();
    }
  }

  @Test
  void aProcessWithoutTheTokenCannotTakeARanksPlace() throws IOException {
    CompletableFuture<Integer> first = join(0, run, SECRET, "60s");
    connect().close();
    for (CompletableFuture<Integer> stranger :
        List.of(join(1, run, "a-guess", "1s"), join(1, run, "", "1s"))) {
      assertThatThrownBy(stranger::join).hasMessageContainingAll("token", "LOCKSTEP_TOKEN_FILE");
    }
    assertThat(join(1, run, SECRET, "60s").join()).isEqualTo(first.join());
  }

  @Test
  void aSharedRunFolderHoldsTheTokenWhileTheRanksMeet() throws IOException {
    CompletableFuture<Integer> first = join(0, run, "", "60s");
    connect().close();
    assertThatThrownBy(join(1, folder.resolve("other"), "", "1s")::join)
        .hasMessageContaining("token");
    assertThat(Files.getPosixFilePermissions(filesOfTheRun().get(0)))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    assertThat(join(1, run, "", "60s").join()).isEqualTo(first.join());
    assertThat(filesOfTheRun()).isEmpty();
  }

  @Test
  void ranksAgreeOnNewTokensForTheirServices() {
    List<List<String>> byRank =
        Ranks.run(
            3,
            world ->
                Stream.generate(() -> world.group().newToken("a service").secret())
                    .limit(2)
                    .toList());
    assertThat(byRank).containsOnly(byRank.get(0));
    assertThat(byRank.get(0)).doesNotHaveDuplicates();
  }

  @Test
  void aMeetingFileIsItsOwnersAloneWhateverItReplaces() throws IOException {
    Path file = Files.createFile(folder.resolve("meeting"));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-rw-rw-"));
    CompletableFuture<Integer> first =
        join(Ranks.variables(0, 2, "LOCKSTEP_MEETING_FILE", file.toString()), run);
    while (Files.size(file) == 0) {
      Daemons.pause(Duration.ofMillis(10));
    }
    String mode = PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
    assertThat(join(Ranks.variables(1, 2, "LOCKSTEP_MEETING_FILE", file.toString()), run).join())
        .isEqualTo(first.join());
    assertThat(mode).isEqualTo("rw-------");
  }

  @Test
  void garbageHugeLengthsAndIdleConnectionsGetNoAnswerAndStopNobody() throws IOException {
    CompletableFuture<Integer> first = join(0, run, SECRET, "60s");
    for (String garbage :
        List.of("GET / HTTP/1.0\r\n\r\n", "LKS1\0\0\0\2{}", "LKS1\177\377\377\377", "LKS2")) {
      try (Socket stranger = connect()) {
        stranger.getOutputStream().write(garbage.getBytes(ISO_8859_1));
        stranger.shutdownOutput();
        assertThat(stranger.getInputStream().readAllBytes()).isEmpty();
      } catch (SocketException reset) {
        // It was closed with bytes unread, and so with none sent.
      }
    }
    List<Socket> idle = new ArrayList<>();
    try {
      while (idle.size() < 600) {
        idle.add(connect());
      }
      assertThat(join(1, run, SECRET, "60s").join()).isEqualTo(first.join());
    } finally {
      for (Socket socket : idle) {
        socket.close();
      }
    }
  }

  @Test
  void whatListensInRankZerosPlaceHearsNothingOfTheJobAndIsNotBelieved() throws IOException {
    try (ServerSocket impostor = new ServerSocket(port, 1, LOOPBACK)) {
      CompletableFuture<Integer> rank = join(1, run, SECRET, "1s");
      try (Socket socket = impostor.accept()) {
        socket.getOutputStream().write(new byte[64]);
        String heard = new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
        assertThat(heard).hasSize(100).doesNotContain(SECRET, "member");
      } finally {
        impostor.close();
      }
      assertThatThrownBy(rank::join).hasMessageContaining("another token");
    }
  }
}
