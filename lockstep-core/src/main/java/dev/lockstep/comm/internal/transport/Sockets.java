package dev.lockstep.comm.internal.transport;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Opens a listening socket for libtorch's store, which by itself listens on every interface. */
public final class Sockets {
  private static final int AF_INET = 2;
  private static final int AF_INET6 = 10;
  private static final int STREAM_CLOSED_ON_EXEC = 1 | 0x80000;

  public record Listening(int descriptor, int port) {}

  private Sockets() {}

  public static Listening listen(InetAddress address) {
    boolean v4 = address instanceof Inet4Address;
    int family = v4 ? AF_INET : AF_INET6;
    ByteBuffer place = ByteBuffer.allocate(v4 ? 16 : 28).order(ByteOrder.nativeOrder());
    byte[] bytes = place.putShort((short) family).put(v4 ? 4 : 8, address.getAddress()).array();
    int descriptor = call(address, "socket", family, STREAM_CLOSED_ON_EXEC, 0);
    call(address, "bind", descriptor, bytes, bytes.length);
    call(address, "listen", descriptor, Placement.MOST_RANKS);
    call(address, "getsockname", descriptor, bytes, new int[] {bytes.length});
    return new Listening(descriptor, Short.toUnsignedInt(ByteBuffer.wrap(bytes).getShort(2)));
  }

  private static int call(InetAddress address, String function, Object... arguments) {
    int result = NativeLibrary.getProcess().getFunction(function).invokeInt(arguments);
    if (result < 0) {
      String why = function + " failed with error " + Native.getLastError();
      throw new LockstepException("cannot listen on " + address.getHostAddress() + ": " + why);
    }
    return result;
  }
}
