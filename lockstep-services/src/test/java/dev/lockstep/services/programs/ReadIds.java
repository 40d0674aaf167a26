package dev.lockstep.services.programs;

import dev.lockstep.comm.Communicator;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.BatchStream;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Json;
import dev.lockstep.services.DataService;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * For system tests: {@code ReadIds ROWS WAIT_MS MODES SERVICE...} prints what each rank reads, and
 * then leaves an endless stream.
 */
public final class ReadIds {
  private ReadIds() {}

  public static void main(String[] arguments) {
    int rows = Integer.parseInt(arguments[0]);
    Map<String, Integer> settings = Map.of("rows", rows, "wait_ms", Integer.parseInt(arguments[1]));
    BatchPlan plan = BatchPlan.inOrder(rows, 10);
    try (Communicator world = Communicator.join()) {
      for (String file : Arrays.copyOfRange(arguments, 3, arguments.length)) {
        // Left open, as a careless program would.
        DataService service = DataService.at(Path.of(file)).communicator(world).connect();
        for (String mode : arguments[2].split(",", -1)) {
          Dataset ids =
              service.dataset(Ids.class.getName(), settings, DataService.Reading.valueOf(mode));
          System.out.println("reading");
          System.out.println(
              Json.MAPPER
                  .valueToTree(
                      List.of(
                          file,
                          mode,
                          world.rank(),
                          Ids.read(BatchStream.of(ids, plan, 1, world.rank(), world.size()))))
                  .toString());
        }
        try (BatchStream endless =
            BatchStream.of(service.dataset(Ids.class, settings), plan, Long.MAX_VALUE)) {
          IntStream.range(0, 10).forEach(batch -> endless.next());
        }
        world.barrier();
      }
    }
    System.out.println("returning");
  }
}
