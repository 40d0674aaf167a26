package dev.lockstep.comm.internal;

import dev.lockstep.internal.Require;

/** The public face of a group. Its type gives Lockstep's own code the group behind it. */
public interface GroupView {
  /** Not API. */
  Group group();

  /** For a communicator that a user has handed in, which may be a mock with no group behind it. */
  static Group groupOf(GroupView communicator) {
    Group group = communicator.group();
    Require.that(group != null, "a communicator must come from Communicator.join() or a launcher");
    return group;
  }
}
