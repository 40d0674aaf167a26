package dev.lockstep.launch.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.comm.internal.regrouping.RankOrder;
import dev.lockstep.comm.internal.regrouping.RankStatus;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.launch.internal.agent.Frame;

/** One process that an attempt has started, as the launcher knows it. */
final class LaunchedRank {
  /** The rank that it was started as, by which its agent knows it. No other live one has it. */
  final int number;

  final FileTransfer host;
  final int localRank;
  final long startedAt = RunningTime.now();

  /** Its rank now, or the one that it is likely to get. */
  volatile int rank;

  RankStatus status = RankStatus.AWAY;

  /** Whether it is being killed while the job goes on. */
  boolean isDismissed;

  LaunchedRank(int number, int rank, FileTransfer host, int localRank) {
    this.number = number;
    this.rank = rank;
    this.host = host;
    this.localRank = localRank;
  }

  void dismiss() {
    isDismissed = true;
    host.agent.send(Frame.of(Frame.Type.KILL, number));
  }

  void tell(RankOrder order) {
    byte[] json = Json.MAPPER.valueToTree(order).toString().getBytes(UTF_8);
    host.agent.send(Frame.of(Frame.Type.MAIL, number).with(json));
  }

  void hear(Frame mail) {
    status = Json.MAPPER.convertValue(Json.parse(new String(mail.data(), UTF_8)), RankStatus.class);
  }

  String hostName() {
    return host.agent.host.bareName();
  }
}
