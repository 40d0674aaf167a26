package dev.lockstep.cluster.internal;

/**
 * Who this process is among the job's.
 *
 * @param starter what set the variables, such as "Slurm"
 * @param localSize the ranks on this host, or 0 if the variables do not say
 * @param jobId the same on all ranks; it keeps two jobs at one address apart
 */
public record Placement(
    String starter, int rank, int size, int localSize, RendezvousPoint rendezvous, String jobId) {
  public static final int MOST_RANKS = 4096;
  static final Placement ALONE = alone("no launcher");

  static Placement alone(String starter) {
    return new Placement(starter, 0, 1, 1, new RendezvousPoint.None(), "");
  }

  public boolean isOnOneHost() {
    return localSize == size;
  }

  String place() {
    return "rank " + rank + " of " + size;
  }

  @Override
  public String toString() {
    return place() + ", started by " + starter + (size > 1 ? ", meeting at " + rendezvous : "");
  }
}
