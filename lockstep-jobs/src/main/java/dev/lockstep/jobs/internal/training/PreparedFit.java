package dev.lockstep.jobs.internal.training;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.scoring.Head;
import dev.lockstep.jobs.internal.staging.Staging;
import dev.lockstep.train.Trainer;
import java.util.List;

/**
 * What one fit needs.
 *
 * @param follows whether the first weights come from a checkpoint or another process
 * @param fold that of a cross-validation, from 1, or else 0
 */
record PreparedFit(
    FittedJob fitted, List<Head> heads, Staging.Staged data, boolean follows, int fold) {
  /** The job's trainer, with no listeners and no files. */
  Trainer.Builder trainer() {
    Trainer.Builder trainer = fitted.trainer(heads, follows);
    heads.forEach(head -> trainer.loss(head.output(), head.loss()));
    // Models that start apart gain more from being averaged.
    return fold > 0 ? trainer.seed(Seeds.next(fitted.job().training().seed(), fold)) : trainer;
  }
}
