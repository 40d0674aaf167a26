package dev.lockstep.files.internal.text;

/**
 * A range of a file's UTF-8. Nobody writes to the array, which has {@link ByteSearch#SLACK}.
 *
 * @param line the number of the line that it starts in
 */
@SuppressWarnings("ArrayRecordComponent") // Blocks are never compared.
record TextBlock(TextFile file, byte[] bytes, int from, int to, long line) {
  int length() {
    return to - from;
  }

  /** Up to {@code end}, which is a place in the array. */
  TextBlock until(int end) {
    return new TextBlock(file, bytes, from, end, line);
  }

  void validate() {
    file.validate(bytes, from, to);
  }
}
