package dev.lockstep.comm.internal.regrouping;

/**
 * What our launcher tells one process. Each one replaces the one before.
 *
 * @param localSize the group's ranks on this process's host
 * @param address where rank 0 has the group meet, or empty until that is known
 * @param ends whether this group is to make way for another, or its meeting is called off
 */
public record RankOrder(
    int generation, int rank, int size, int localSize, String address, boolean ends) {}
