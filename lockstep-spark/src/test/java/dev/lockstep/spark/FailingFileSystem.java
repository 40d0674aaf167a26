package dev.lockstep.spark;

import java.io.IOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.util.Progressable;

/**
 * The local disk under a scheme of its own. After so many changes it takes no more, as if its
 * writer had been killed. Like HDFS, it does not rename over a file.
 */
public final class FailingFileSystem extends RawLocalFileSystem {
  static final AtomicInteger CHANGES_LEFT = new AtomicInteger(Integer.MAX_VALUE);

  static String pathOf(java.nio.file.Path local) {
    Local.SPARK
        .sparkContext()
        .hadoopConfiguration()
        .set("fs.failing.impl", FailingFileSystem.class.getName());
    return "failing://" + local;
  }

  @Override
  public URI getUri() {
    return URI.create("failing:///");
  }

  @Override
  public FSDataOutputStream create(
      Path file, boolean overwrite, int buffer, short copies, long block, Progressable progress)
      throws IOException {
    change();
    FSDataOutputStream out = super.create(file, overwrite, buffer, copies, block, progress);
    // The file is there now, and empty.
    try {
      change();
    } catch (IOException e) {
      out.close();
      throw e;
    }
    return out;
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    change();
    return !exists(to) && super.rename(from, to);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    change();
    return super.delete(path, recursive);
  }

  private static void change() throws IOException {
    if (CHANGES_LEFT.getAndDecrement() <= 0) {
      throw new IOException("planted");
    }
  }
}
