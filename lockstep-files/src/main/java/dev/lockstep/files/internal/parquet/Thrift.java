package dev.lockstep.files.internal.parquet;

import java.io.InputStream;
import shaded.parquet.org.apache.thrift.TBase;
import shaded.parquet.org.apache.thrift.TException;
import shaded.parquet.org.apache.thrift.protocol.TCompactProtocol;
import shaded.parquet.org.apache.thrift.transport.TIOStreamTransport;

/** Reads Parquet's structures. Its own {@code Util} would allocate whatever a count claims. */
final class Thrift {
  private Thrift() {}

  /** Fills {@code empty}, in which no text or list can be longer than {@code mostBytes}. */
  static <T extends TBase<?, ?>> T read(T empty, InputStream in, long mostBytes, String what) {
    try {
      empty.read(new TCompactProtocol(new TIOStreamTransport(in), mostBytes, mostBytes));
      return empty;
    } catch (TException | RuntimeException | StackOverflowError e) {
      throw Unreadable.damaged(what + " does not decode", e);
    }
  }
}
