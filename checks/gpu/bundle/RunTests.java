import java.io.PrintWriter;
import java.util.Arrays;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the test classes named, and fails unless none failed and some were not skipped. */
public final class RunTests implements TestExecutionListener {
  public static void main(String[] classes) {
    SummaryGeneratingListener counter = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(Arrays.stream(classes).map(DiscoverySelectors::selectClass).toList())
                .configurationParameter("junit.jupiter.execution.timeout.default", "2 m")
                .build(),
            new RunTests(),
            counter);
    TestExecutionSummary summary = counter.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out), 20);
    System.out.printf(
        "%d passed, %d failed, %d skipped%n",
        summary.getTestsSucceededCount(),
        summary.getTotalFailureCount(),
        summary.getTestsAbortedCount());
    System.exit(summary.getTotalFailureCount() == 0 && summary.getTestsSucceededCount() > 0 ? 0 : 1);
  }

  /** So that the log names a test which crashes the JVM, or outlasts the deadline. */
  @Override
  public void executionStarted(TestIdentifier test) {
    if (test.isTest()) {
      System.out.println(test.getLegacyReportingName());
    }
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    result.getThrowable().ifPresent(why -> System.out.println("  " + result.getStatus() + " " + why));
  }
}
