package dev.lockstep.services.internal.study;

import dev.lockstep.internal.Setting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A study's {@code solver}.
 *
 * @param options more arguments for {@code srun} or {@code oarsub}
 * @param silence how long a run that has begun to send may send nothing
 * @param start how long it may take to begin, the scheduler's queue included
 */
record SolverSection(
    List<String> command,
    List<String> prepare,
    boolean pipe,
    Scheduler scheduler,
    List<String> options,
    int parallel,
    int maxFailures,
    Duration silence,
    Duration start) {
  enum Scheduler {
    LOCAL,
    SLURM,
    OAR
  }

  static SolverSection read(Setting section) {
    Scheduler scheduler =
        section.require().get("scheduler").choice(Scheduler.class, Scheduler.LOCAL);
    List<String> command = words(section.get("command").require());
    if (command.isEmpty()) {
      throw section.get("command").error("is empty");
    }
    Setting silence = section.get("silence");
    String start = scheduler == Scheduler.LOCAL ? silence.text("2m") : "24h";
    return new SolverSection(
        command,
        words(section.get("prepare")),
        section.get("protocol").choice(List.of("flight", "pipe"), "flight").equals("pipe"),
        scheduler,
        words(section.get("options")),
        section.get("parallel").count(1, 1),
        section.get("max_failures").count(1, 3),
        silence.duration("2m"),
        section.get("start_timeout").duration(start));
  }

  /** A program and its arguments. No shell reads them. */
  static List<String> words(Setting list) {
    return list.list().stream().map(Setting::text).toList();
  }

  /** Each word with its {@code {name}}s filled in. */
  static List<String> filled(List<String> words, Map<String, String> values) {
    Pattern name = Pattern.compile("\\{([^{}]+)\\}");
    Function<MatchResult, String> value =
        found -> Matcher.quoteReplacement(values.getOrDefault(found.group(1), found.group()));
    return words.stream().map(word -> name.matcher(word).replaceAll(value)).toList();
  }

  /** The parameters go where the command names them or, if it names none, at its end. */
  List<String> commandFor(Map<String, String> parameters, Map<String, String> others) {
    List<String> named = filled(command, parameters);
    List<String> words = new ArrayList<>(filled(named, others));
    words.addAll(named.equals(command) ? parameters.values() : List.of());
    return words;
  }
}
