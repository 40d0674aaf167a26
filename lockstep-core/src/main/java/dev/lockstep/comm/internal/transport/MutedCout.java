package dev.lockstep.comm.internal.transport;

import com.sun.jna.Callback;
import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.lang.ref.Reference;

/**
 * Silences C++'s {@code std::cout} while it is open. Gloo announces each new group there, and has
 * no setting against that. Redirecting the descriptor would also swallow what Java's threads print.
 */
final class MutedCout implements AutoCloseable {
  /** C++'s {@code std::ios& (*)(std::ios&)}, which a stream applies to itself. */
  public interface Manipulator extends Callback {
    Pointer invoke(Pointer state);
  }

  private static final String COUT = "_ZSt4cout";

  /** {@code std::ostream::operator<<}, for a manipulator. */
  private static final String APPLY = "_ZNSolsEPFRSt9basic_iosIcSt11char_traitsIcEES3_E";

  /** {@code std::ios::clear(iostate)}. */
  private static final String SET_STATE =
      "_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate";

  private static final int GOOD = 0;
  private static final int FAILED = 4;
  private static int open;

  MutedCout() {
    count(1);
  }

  @Override
  public void close() {
    count(-1);
  }

  private static synchronized void count(int change) {
    open += change;
    try {
      NativeLibrary library = NativeLibrary.getInstance("libstdc++.so.6");
      Function setState = library.getFunction(SET_STATE);
      Manipulator setting =
          state -> {
            setState.invokeVoid(new Object[] {state, open > 0 ? FAILED : GOOD});
            return state;
          };
      Pointer cout = library.getGlobalVariableAddress(COUT);
      try {
        library.getFunction(APPLY).invokeVoid(new Object[] {cout, setting});
      } finally {
        Reference.reachabilityFence(setting);
      }
    } catch (UnsatisfiedLinkError e) {
      // With another C++ library, the announcement shows.
    }
  }
}
