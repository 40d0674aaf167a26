package dev.lockstep.comm.internal.rendezvous;

import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Token;
import java.util.List;
import java.util.Map;

/**
 * The outcome of a meeting.
 *
 * @param links by the rank at the other end: all others for rank 0, and rank 0 for the others
 * @param storePort the port of rank 0's store, through which Gloo finds its peers
 * @param storeSocket on rank 0, the descriptor that listens there
 * @param secret one that all ranks have, and nobody who lacked their tokens
 */
public record RendezvousResult(
    List<Member> members, Map<Integer, Link> links, int storePort, int storeSocket, Token secret) {}
