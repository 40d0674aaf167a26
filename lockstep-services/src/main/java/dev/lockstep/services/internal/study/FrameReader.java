package dev.lockstep.services.internal.study;

import dev.lockstep.internal.Require;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** The body of a call, read a frame at a time. Reading past a frame's end is an underflow. */
final class FrameReader {
  private final InputStream in;

  /** How many bytes lie beyond the frame that is being read. */
  private int beyond;

  private boolean inFrame;

  /** All of the stream must be available. */
  FrameReader(InputStream in) {
    this.in = in;
  }

  int remaining() throws IOException {
    return in.available() - beyond;
  }

  ByteBuffer take(int count) throws IOException {
    require(count);
    return StepFrames.wrap(in.readNBytes(count));
  }

  int takeInt() throws IOException {
    return take(Integer.BYTES).getInt();
  }

  void takeInto(byte[] into, int start, int count) throws IOException {
    require(count);
    in.readNBytes(into, start, count);
  }

  /** Skips what is left of a frame, and enters the next if there is one. */
  boolean nextFrame() throws IOException {
    in.skipNBytes(inFrame ? remaining() : 0);
    inFrame = true;
    beyond = 0;
    if (remaining() == 0) {
      return false;
    }
    int length = StepFrames.restAfter(take(StepFrames.HEAD_BYTES));
    Require.that(length <= remaining(), "a frame is longer than its message");
    beyond = remaining() - length;
    return true;
  }

  private void require(int count) throws IOException {
    if (count < 0 || count > remaining()) {
      throw new BufferUnderflowException();
    }
  }
}
