package dev.lockstep.strategy.internal.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

class CompilerDirectivesTest {
  @Test
  void theJvmTakesThemAndTheyNameOnlyOurOwnCode()
      throws IOException, JMException, ClassNotFoundException {
    CompilerDirectives.add();
    List<String> patterns =
        diagnose("compilerDirectivesPrint")
            .lines()
            .filter(line -> line.contains("matching:") && !line.endsWith(" *.*"))
            .flatMap(line -> Pattern.compile("\\S+\\.[\\w*]+").matcher(line).results())
            .map(MatchResult::group)
            .toList();
    diagnose("compilerDirectivesClear");
    assertThat(patterns)
        .contains("dev/lockstep/tensor/*.*")
        .allMatch(each -> each.matches("(dev/lockstep|org/bytedeco/pytorch)/.*"));
    // A renamed loop would silently lose the optimising compiler.
    for (String pattern : patterns) {
      String[] parts = pattern.split("\\.", -1);
      if (!parts[0].endsWith("*")) {
        Class<?> named =
            Class.forName(parts[0].replace('/', '.'), false, getClass().getClassLoader());
        assertThat(named.getDeclaredMethods())
            .extracting(Method::getName)
            .anyMatch(name -> parts[1].equals("*") || parts[1].equals(name));
      }
    }
  }

  @Test
  void aJvmWhoseCompilersHaveInstructionsGetsNone() {
    assertThat(
            List.of(
                "-XX:-TieredCompilation",
                "-XX:CompilationMode=high-only",
                "-XX:CompileCommand=quiet"))
        .allMatch(option -> CompilerDirectives.instructsCompilers(List.of("-Xmx1g", option)));
    assertThat(CompilerDirectives.instructsCompilers(List.of("-Xmx1g", "-XX:+UseG1GC"))).isFalse();
  }

  private static String diagnose(String command) throws JMException {
    ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
    return (String)
        ManagementFactory.getPlatformMBeanServer().invoke(commands, command, null, null);
  }
}
