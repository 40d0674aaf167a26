package dev.lockstep.serving.internal.http;

import java.time.Duration;

/**
 * What a server takes on. Past each, it refuses at once.
 *
 * @param bodyBytes of one request
 * @param rows of one request
 * @param answerValues rows times fields, of one answer
 * @param queue requests that have arrived whole, and have no answer yet
 * @param connections open at once
 * @param memoryBytes of the heap, for all requests and answers together
 * @param deadline for a body to arrive, for its answer to be computed, and for that to be read
 */
public record ServerLimits(
    int bodyBytes,
    int rows,
    long answerValues,
    int queue,
    int connections,
    long memoryBytes,
    Duration deadline) {
  /** With the memory that this JVM's heap allows. */
  public static ServerLimits of(int bodyBytes, int rows, int queue) {
    long answerValues = Math.max(2_000_000, 20L * rows);
    int connections = (int) Math.min(Integer.MAX_VALUE, Math.max(4096, 2L * queue));
    long memory = Runtime.getRuntime().maxMemory() / 2;
    return new ServerLimits(
        bodyBytes, rows, answerValues, queue, connections, memory, Duration.ofSeconds(60));
  }
}
