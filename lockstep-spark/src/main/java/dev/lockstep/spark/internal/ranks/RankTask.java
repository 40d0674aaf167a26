package dev.lockstep.spark.internal.ranks;

import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.slf4j.LoggerFactory;
import scala.runtime.AbstractFunction1;

/**
 * One task of a barrier stage: it meets the others, and does a rank's work. A failure goes to the
 * driver and not to Spark, which would report it once for each task.
 */
final class RankTask<T>
    extends AbstractFunction1<scala.collection.Iterator<T>, scala.collection.Iterator<byte[]>>
    implements Serializable {
  private static final long serialVersionUID = 1;

  private final Barrier.Work<T> work;
  private final DriverEndpoint.Address driver;
  private final int restarts;

  RankTask(Barrier.Work<T> work, DriverEndpoint.Address driver, int restarts) {
    this.work = work;
    this.driver = driver;
    this.restarts = restarts;
  }

  @Override
  @SuppressWarnings("deprecation") // Its successor is not in Scala 2.12.
  public scala.collection.Iterator<byte[]> apply(scala.collection.Iterator<T> partition) {
    // In Spark 3.5, BarrierTaskContext.get() starts a timer that keeps the JVM from exiting.
    BarrierTaskContext context = (BarrierTaskContext) TaskContext.get();
    byte[] result = run(context, scala.collection.JavaConverters.asJavaIterator(partition));
    return scala.collection.JavaConverters.asScalaIterator(List.of(result).iterator());
  }

  private byte[] run(BarrierTaskContext context, Iterator<T> partition) {
    int rank = context.partitionId();
    String host = SparkEnv.get().blockManager().blockManagerId().host();
    Variables variables =
        Variables.ofProcess()
            .with(Variables.HOST, host)
            .with(Variables.EMBEDDED_CORES, Integer.toString(Slots.coresOfTask()))
            .with(Variables.GPUS, gpusOf(context))
            .with(Variables.RESTARTS, Integer.toString(restarts));
    List<String> hosts =
        Arrays.stream(context.getTaskInfos())
            .map(task -> task.address().replaceFirst(":\\d+$", ""))
            .toList();
    try (DriverConnection connection =
        new DriverConnection(driver, context, host, variables.heartbeatTimeout())) {
      int here = Collections.frequency(hosts, hosts.get(rank));
      Placement placement =
          new Placement("Spark", rank, hosts.size(), here, connection.rendezvous(), "");
      try (Group group = Group.join(placement, variables)) {
        connection.guard(group);
        Consumer<Notice> log = notice -> notice.log(LoggerFactory.getLogger(RankTask.class));
        EmbeddedRank embedded = new EmbeddedRank(group, rank == 0 ? connection::tell : log);
        return embedded.run(() -> work.run(embedded, partition, driver));
      } catch (Throwable thrown) {
        // Scala throws checked exceptions that nothing declares.
        connection.report(thrown, rank, "rank " + rank + " on " + host);
        return new byte[0];
      }
    }
  }

  /** Those that Spark gave the task. Where it gave none, any list of the user's holds. */
  private static String gpusOf(TaskContext context) {
    var gpus = context.resourcesJMap().get("gpu");
    return gpus == null
        ? Variables.ofProcess().text(Variables.GPUS)
        : String.join(",", gpus.addresses());
  }
}
