package dev.lockstep.comm.internal.transport;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;

/**
 * Silences C++'s {@code std::cout} for a while. Gloo announces each new group there, which would
 * land in the user's output. Java's own output is not affected.
 */
final class NativeOutput implements AutoCloseable {
  private static final String SET_STATE =
      "_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate";
  private static final int GOOD = 0;
  private static final int FAILED = 4;
  private static int muting;

  private NativeOutput() {}

  static NativeOutput mute() {
    count(1);
    return new NativeOutput();
  }

  @Override
  public void close() {
    count(-1);
  }

  private static synchronized void count(int change) {
    muting += change;
    try {
      NativeLibrary library = NativeLibrary.getInstance("libstdc++.so.6");
      Pointer stream = library.getGlobalVariableAddress("_ZSt4cout");
      // The ABI keeps the offset of a virtual base three words before the virtual table's start.
      Pointer state = stream.share(stream.getPointer(0).getLong(-3L * Long.BYTES));
      library.getFunction(SET_STATE).invokeVoid(new Object[] {state, muting > 0 ? FAILED : GOOD});
    } catch (UnsatisfiedLinkError e) {
      // With another C++ library, the announcement shows.
    }
  }
}
