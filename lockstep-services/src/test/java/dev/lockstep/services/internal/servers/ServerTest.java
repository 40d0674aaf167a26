package dev.lockstep.services.internal.servers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Token;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.optim.Sgd;
import dev.lockstep.services.internal.rpc.Actions;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Endpoint;
import dev.lockstep.strategy.internal.weights.UpdateRule;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.loading.Libtorch;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The second of two servers, with the odd rows of a table of 10 by 2, and one of two dense weights.
 */
class ServerTest {
  private final Token token = Token.random();
  private final Server server = new Server(() -> Sgd.builder().learningRate(1).build(), null);
  private final Endpoint endpoint =
      new Endpoint(Endpoint.LOOPBACK, 0, token, Actions.of(server), Libtorch::useOneThread);
  private final Caller caller = connect(token);

  private Caller connect(Token given) {
    return new Caller(
        "ps 1",
        new RendezvousPoint.At(Endpoint.LOOPBACK, endpoint.port()),
        given,
        Duration.ofSeconds(60));
  }

  @BeforeEach
  void open() {
    ShardSpec.Table table =
        new ShardSpec.Table("table", 1, new RemoteTable.Drawing(10, 2, 0, 0), true);
    ShardSpec holdings =
        new ShardSpec(
            2,
            List.of(new WeightStore.Span(0, 0, 2)),
            Collections.nCopies(2, new UpdateRule.Overrides(1, null)),
            0,
            List.of(table),
            List.of(0L, 0L),
            0,
            "",
            0);
    caller.call(Server.OPEN, new Packet().put(1).put(2).put(holdings.toJson()));
  }

  @AfterEach
  void close() {
    caller.close();
    endpoint.close();
    server.close();
  }

  private static byte[] floats(int count, float value) {
    return Tensor.full(value, DType.FLOAT32, count).toBytes();
  }

  private static Packet push(long step, float value, long... rows) {
    return new WorkItem(0, WorkItem.Kind.STEP, step, 0, 1, -1, 1)
        .write(new Packet())
        .put(1.0)
        .put(new byte[] {3})
        .put(floats(1, value))
        .put(rows)
        .put(floats(2 * rows.length, value));
  }

  /** Row 3, and then the dense weight. */
  private float[] weights() {
    Packet.Reader in = caller.call(Server.PULL, new Packet().put(1).put(-1).put(new long[] {3}));
    in.whole();
    in.wholes();
    return Tensor.cat(
            List.of(
                PushedGradient.floats(in.bytes(), "", 2), PushedGradient.floats(in.bytes(), "", 1)),
            0)
        .toFloatArray();
  }

  @Test
  void aRetriedPushIsAppliedOnceInAnyOrder() {
    for (long step : new long[] {2, 2, 0, 2, 1, 0}) {
      caller.call(Server.PUSH, push(step, 1, 3));
    }
    assertThat(weights()).containsExactly(-3, -3, -3);
  }

  @Test
  void aCallerProvesTheTokenWithoutSendingIt() throws IOException {
    List<String> heard = new CopyOnWriteArrayList<>();
    Metadata.Key<String> header =
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
    io.grpc.Server impostor =
        NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
            .addStreamTracerFactory(
                new ServerStreamTracer.Factory() {
                  @Override
                  public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                    heard.add(String.valueOf(headers.get(header)));
                    return new ServerStreamTracer() {};
                  }
                })
            .build()
            .start();
    try (Caller misled =
        new Caller(
            "ps 1",
            new RendezvousPoint.At(Endpoint.LOOPBACK, impostor.getPort()),
            token,
            Duration.ofSeconds(60))) {
      assertThatThrownBy(() -> misled.call(Server.COUNTS, new Packet()))
          .hasMessageContaining("ps 1");
      assertThat(heard).isNotEmpty().noneMatch(value -> value.contains(token.secret()));
    } finally {
      impostor.shutdownNow();
    }
  }

  @Test
  void garbageAndIdleConnectionsHarmNothing() throws IOException {
    List<Socket> strangers = new ArrayList<>();
    byte[] garbage = new byte[1000];
    Arrays.fill(garbage, (byte) 0xff);
    try {
      while (strangers.size() < 200) {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), endpoint.port());
        strangers.add(socket);
        socket.getOutputStream().write(garbage, 0, strangers.size() % 10 == 0 ? garbage.length : 0);
      }
      try (Caller later = connect(token)) {
        later.call(Server.PUSH, push(0, 1, 3));
      }
      assertThat(weights()).containsExactly(-1, -1, -1);
    } finally {
      for (Socket socket : strangers) {
        socket.close();
      }
    }
  }

  @Test
  void aRefusedCallHarmsNothing() {
    try (Caller stranger = connect(Token.random())) {
      assertThatThrownBy(() -> stranger.call(Server.PUSH, push(0, 1, 3)))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("token");
    }
    for (long row : new long[] {11, -1, 4}) {
      assertThatThrownBy(() -> caller.call(Server.PUSH, push(0, 1, 3, row)))
          .hasMessageContaining("row " + row + " of table is out of range");
    }
    assertThatThrownBy(
            () -> caller.call(Server.PULL, new Packet().put(0).put(-1).put(new long[] {99})))
        .hasMessageContaining("out of range");
    assertThatThrownBy(() -> caller.call(Server.PUSH, push(0, Float.NaN, 3)))
        .hasMessageContaining("not finite");
    assertThatThrownBy(() -> caller.call(Server.PUSH, Arrays.copyOf(push(0, 1, 3).bytes(), 85)))
        .hasMessageContaining("malformed");
    assertThatThrownBy(() -> caller.call(Server.PUSH, new byte[Endpoint.MOST_BYTES + 1]))
        .hasMessageContaining("over the limit of 256 MiB");

    caller.call(Server.PUSH, push(0, 1, 3));
    assertThat(weights()).containsExactly(-1, -1, -1);
  }

  @Test
  void aTableDrawnInPiecesIsTheOneThatAParameterDraws() {
    Tensor.manualSeed(1);
    Tensor whole = Parameter.normal(1, 1_100_003, 3).tensor();
    Tensor.manualSeed(1);
    RemoteTable.Drawing drawing = new RemoteTable.Drawing(1_100_003, 3, ThreadRandom.nextSeed(), 1);
    AtomicLong rows = new AtomicLong();
    drawing.draw(
        (piece, first) -> {
          assertThat(piece.ne(whole.narrow(0, first, piece.size(0))).sum().item()).isZero();
          assertThat(piece.size(0)).isLessThan(1_000_000);
          rows.addAndGet(piece.size(0));
        });
    assertThat(rows).hasValue(1_100_003);
  }
}
