package dev.lockstep.comm.internal;

/** The public face of a group. Its type gives Lockstep's own code the group behind it. */
public interface GroupView {
  /** Not API. */
  Group group();
}
