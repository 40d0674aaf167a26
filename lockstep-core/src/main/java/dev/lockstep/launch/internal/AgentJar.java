package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.CacheFolder;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Mailbox;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Signals;
import dev.lockstep.launch.internal.agent.Agent;
import dev.lockstep.launch.internal.agent.Scratch;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** The agent as a jar, and the command that takes it from standard input and runs it. */
final class AgentJar {
  /** By name, since most are private to their package. */
  private static final List<String> OF_AGENT =
      List.of("Agent", "Frame", "Scratch", "RankProcess", "FileMirror", "OutputUploader");

  static final byte[] BYTES = build();

  private static final String SCRIPT =
      String.join(
          "; ",
          "d=$(mktemp -d \"${TMPDIR:-/tmp}/"
              + Scratch.PREFIX
              + "XXXXXXXXXX\") && head -c "
              + BYTES.length
              + " >\"$d/agent.jar\" || exit",
          "case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in C|POSIX) export LC_ALL=C.UTF-8;; esac",
          "for j in \"$0\" \"$JAVA_HOME/bin/java\" java; do command -v \"$j\" >/dev/null && exec \"$j\" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xmn8m -cp \"$d/agent.jar\" "
              + Agent.class.getName()
              + " \"$d\" \"$@\"; done",
          "rm -r \"$d\"",
          "echo it has no java on its PATH >&2",
          "exit 127");

  private AgentJar() {}

  /** It prefers a JDK at the path of this one. */
  static List<String> command(Duration silence, boolean remote) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String millis = Long.toString(silence.toMillis());
    return List.of("sh", "-c", SCRIPT, java, millis, Boolean.toString(remote));
  }

  private static byte[] build() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream jar = new ZipOutputStream(bytes)) {
      List<Class<?>> outer =
          new ArrayList<>(
              List.of(
                  CacheFolder.class, Daemons.class, Mailbox.class, Packet.class, Signals.class));
      for (String name : OF_AGENT) {
        String whole = Agent.class.getPackageName() + "." + name;
        outer.add(Class.forName(whole, false, Agent.class.getClassLoader()));
      }
      for (Class<?> type :
          outer.stream().flatMap(each -> Arrays.stream(each.getNestMembers())).toList()) {
        String name = type.getName().replace('.', '/') + ".class";
        try (InputStream in = type.getResourceAsStream("/" + name)) {
          jar.putNextEntry(new ZipEntry(name));
          requireNonNull(in).transferTo(jar);
        }
      }
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("cannot pack the agent", e);
    }
    return bytes.toByteArray();
  }
}
