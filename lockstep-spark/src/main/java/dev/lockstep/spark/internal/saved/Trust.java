package dev.lockstep.spark.internal.saved;

import org.apache.spark.sql.SparkSession;

/**
 * Whether saved code may run. It is a setting of the session, since Spark's readers of pipelines
 * and tunings pass no option on to ours.
 */
public final class Trust {
  private static final String SETTING = "spark.lockstep.trust";

  /** Ends a refusal. */
  static final String ADVICE =
      " If you trust the folder, say so: set "
          + SETTING
          + " to true in the Spark session or, for a model alone, call LockstepModel.loadTrusted(path).";

  private Trust() {}

  public static boolean isGivenIn(SparkSession session) {
    return Boolean.parseBoolean(session.conf().get(SETTING, "false").strip());
  }
}
