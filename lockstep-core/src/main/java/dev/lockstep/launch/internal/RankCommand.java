package dev.lockstep.launch.internal;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Token;
import dev.lockstep.launch.internal.agent.Agent;
import dev.lockstep.launch.internal.agent.Frame;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Words the order that starts one rank. */
record RankCommand(Plan plan, Program program, int restarts, String jobId, Token token) {
  /**
   * The launcher's variables that every rank gets. Not CUDA_VISIBLE_DEVICES, which numbers one
   * host's GPUs.
   */
  private static final Pattern PASSED_ON =
      Pattern.compile(
          "(LOCKSTEP|NCCL|TORCH_NCCL|CUBLAS|CUDNN|FI|UCX)_.*|GLIBC_TUNABLES"
              + "|CUDA_(DEVICE_ORDER|LAUNCH_BLOCKING|MODULE_LOADING)|PYTORCH_(CUDA_)?ALLOC_CONF");

  /** {@code size} is the job's number of ranks. One that {@code joins} finds them at work. */
  Frame order(HostPool.Allocation allocation, int rank, int localRank, int size, boolean joins) {
    FileTransfer files = allocation.files();
    Map<String, String> variables = variables(allocation, rank, localRank);
    variables.put(Variables.WORLD_SIZE, Integer.toString(size));
    variables.put(Variables.NEWCOMER, joins ? "1" : "");
    List<String> words = new ArrayList<>(List.of(Integer.toString(rank), files.workingFolder()));
    words.add(Integer.toString(variables.size()));
    variables.forEach((name, value) -> words.addAll(List.of(name, value)));
    words.addAll(program.jvmOptions());

    String classPath = program.classPath().stream().map(files::of).collect(Collectors.joining(":"));
    words.addAll(List.of("-cp", classPath, RankMain.class.getName()));
    words.addAll(List.of(files.agent.mirror(), PathMapping.home(), program.mainClass()));
    words.addAll(program.arguments().apply(files));
    // A file that is named for the ranks alone is one that their own hosts have.
    boolean named = plan.environment().apply(rank).containsKey(Token.VARIABLE);
    return Frame.of(Frame.Type.START, words)
        .with(named ? new byte[0] : token.secret().getBytes(StandardCharsets.US_ASCII));
  }

  private Map<String, String> variables(HostPool.Allocation allocation, int rank, int localRank) {
    Map<String, String> variables = new TreeMap<>(plan.variables().all());
    variables.keySet().removeIf(PASSED_ON.asMatchPredicate().negate());
    variables.putAll(plan.environment().apply(rank));
    if (plan.variables().has(Agent.LIBRARY_PATH) && !variables.containsKey(Agent.LIBRARY_PATH)) {
      variables.put(Agent.LIBRARIES_VARIABLE, plan.variables().text(Agent.LIBRARY_PATH));
    }

    variables.put(Variables.RANK, Integer.toString(rank));
    variables.put(Variables.MIN_PROCS, plan.isElastic() ? Integer.toString(plan.leastRanks()) : "");
    variables.put(Variables.LOCAL_RANK, Integer.toString(localRank));
    variables.put(Variables.LOCAL_SIZE, Integer.toString(allocation.ranks()));
    variables.put(Variables.HOST, allocation.agent().host.bareName());
    variables.put(Variables.MEETING_FILE, allocation.agent().scratch() + "/" + Agent.RENDEZVOUS);
    variables.put(Variables.JOB_ID, jobId);
    variables.put(Variables.RESTARTS, Integer.toString(restarts));
    return variables;
  }
}
