package dev.lockstep.cli;

import dev.lockstep.internal.text.ControlCharacters;
import java.io.PrintWriter;

/** The command's standard output or error, where no name or cell can drive the terminal. */
final class EscapingWriter extends PrintWriter {
  private final PrintWriter terminal;

  private EscapingWriter(PrintWriter terminal) {
    super(terminal, true);
    this.terminal = terminal;
  }

  static EscapingWriter of(PrintWriter writer) {
    return writer instanceof EscapingWriter already ? already : new EscapingWriter(writer);
  }

  /** Goes back to the start of the line, and erases it. */
  void clearLine() {
    terminal.print("\r\033[K");
  }

  @Override
  public void write(String text, int start, int length) {
    terminal.write(ControlCharacters.escape(text.substring(start, start + length)));
  }

  @Override
  public void write(char[] text, int start, int length) {
    write(new String(text, start, length));
  }

  @Override
  public void write(int character) {
    write(String.valueOf((char) character));
  }
}
