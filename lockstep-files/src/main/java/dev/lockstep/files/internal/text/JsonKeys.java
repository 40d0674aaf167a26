package dev.lockstep.files.internal.text;

import dev.lockstep.internal.Daemons;
import dev.lockstep.jobs.internal.table.Table;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Finds a JSON file's columns, on all cores, since a key may first appear on its last line. */
final class JsonKeys {
  private JsonKeys() {}

  /** In order of appearance, up to the block of rows after which they are {@code enough}. */
  static List<String> find(TextFile file, long firstLine, Predicate<Set<String>> enough) {
    Set<String> keys = new LinkedHashSet<>();
    Deque<CompletableFuture<Set<String>>> running = new ArrayDeque<>();
    int cores = Runtime.getRuntime().availableProcessors();
    try (JsonBlocks blocks = new JsonBlocks(TextBuffer.open(file, firstLine))) {
      // The first block is often enough.
      for (int ahead = 1; ; ahead = cores) {
        while (running.size() < ahead) {
          Supplier<Set<String>> task = blocks.next(Integer.MAX_VALUE, JsonKeys::keysOf);
          if (task == null) {
            break;
          }
          running.add(CompletableFuture.supplyAsync(task));
        }
        if (running.isEmpty()) {
          break;
        }
        keys.addAll(Daemons.result(running.remove()));
        if (keys.size() > Table.MAX_COLUMNS || enough.test(keys)) {
          break;
        }
      }
    }
    return List.copyOf(keys);
  }

  private static Set<String> keysOf(JsonBlocks.Block block) {
    Set<String> keys = new LinkedHashSet<>();
    boolean more = true;
    while (more && keys.size() <= Table.MAX_COLUMNS) {
      more = block.next((name, cell) -> keys.add(name));
    }
    return keys;
  }
}
