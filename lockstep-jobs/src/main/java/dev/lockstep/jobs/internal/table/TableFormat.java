package dev.lockstep.jobs.internal.table;

import java.nio.file.Path;

/** Opens files of one kind. Found through {@link java.util.ServiceLoader}. */
public interface TableFormat {
  /** Decides by the file's first bytes, whatever its name. */
  boolean recognises(byte[] head);

  Rows open(Path file);
}
