package dev.lockstep.jobs.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.DataSection;
import dev.lockstep.jobs.internal.table.Source;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Inference;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.model.internal.SavedModel;
import dev.lockstep.model.internal.Target;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.ReplicaModels;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Libtorch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's model, with a table to run it on. It streams: no table is staged or held. */
public final class SavedRun implements AutoCloseable {
  final Blueprint blueprint;
  final Source source;
  final Setting job;
  private final Module module;
  private final Map<String, Long> unknown = new TreeMap<>();
  private final String weightsChecksum;
  private long rows;

  /**
   * {@code overrides} change how the table is read, such as {@code data.decimal=.}. {@code place}
   * is a GPU or the host.
   */
  public static SavedRun open(
      Path folder, boolean trusted, Path data, List<String> overrides, int place) {
    return SavedModel.read(
        folder, model -> new SavedRun(model, model.blueprint(trusted), data, overrides, place));
  }

  private SavedRun(
      SavedModel model, Blueprint blueprint, Path data, List<String> overrides, int place) {
    this.blueprint = blueprint;
    weightsChecksum = model.checksum();
    model.root().get("job").get("data").require().keys();
    ObjectNode saved = (ObjectNode) model.description().path("job").deepCopy();
    // Another file may have fewer lines above its data, and its first rows would vanish.
    saved.withObjectProperty("data").remove("skip");
    JobText text =
        new JobText(model.weights().resolveSibling(ModelFiles.DESCRIPTION).toString(), saved);
    for (String override : overrides) {
      Require.that(
          override.matches(
              "(?s)(metrics|data\\.(names|separator|decimal|encoding|skip|missing|label_map|columns\\..*\\.missing))(\\..*)?=.*"),
          "--set "
              + override
              + ": only metrics and the keys for reading files can change after training");
      text.set(override);
    }
    job = text.root();
    source = Source.of(data, job.get("data"));
    module = model.load(blueprint.factory().get());
    if (place != Gpus.HOST) {
      ReplicaModels.copyTo(module, place);
    }
  }

  /**
   * Scores every labelled row: {@code loss} and the metrics, and each again for a constant
   * predictor. All ranks call it, and each takes a share.
   */
  public Map<String, Double> evaluate(Group ranks, Consumer<String> notes) {
    Target target = new Target(blueprint.labels(), DataSection.group(job.get("data")));
    Scorecard card = new Scorecard(blueprint, new Scoring(job).heads(target, blueprint));
    ranks.setTimeout(FolderRun.STAGING);
    ranks.agree(
        Map.of(
            "the model",
            weightsChecksum,
            "the sizes of the files",
            source.table().files().stream()
                .map(file -> file.toFile().length())
                .toList()
                .toString()));
    long unlabelled = ranks.interruptibly(() -> scoreShare(ranks, target, card, notes));
    Packet own =
        ranks.size() > 1 ? card.write(new Packet()).put(rows).put(unlabelled) : new Packet();
    unknown.forEach((column, count) -> own.put(column).put(count.longValue()));
    List<byte[]> all = ranks.gather("the scores", own.bytes());
    for (int rank = 0; rank < all.size(); rank++) {
      if (rank != ranks.rank()) {
        Packet.Reader other = new Packet.Reader(all.get(rank));
        card.merge(other);
        rows += other.whole();
        unlabelled += other.whole();
        while (other.hasMore()) {
          unknown.merge(other.text(), other.whole(), Long::sum);
        }
      }
    }
    Source.reportUnlabelled(unlabelled, notes);
    reportUnknown(notes);
    Require.that(rows > 0, source.table() + " has no rows with a label");
    Map<String, Double> values = card.ofModel();
    card.warning(values).map(Notice::line).ifPresent(notes);
    card.ofConstant().forEach((name, value) -> values.put(Scorecard.CONSTANT + name, value));
    return values;
  }

  /** How many rows have been read. */
  public long rows() {
    return rows;
  }

  @Override
  public void close() {
    module.close();
  }

  Inference inference(@Nullable Target target, Inference.Receiver receiver) {
    return new Inference(
        blueprint.features(), blueprint.pool(module)::predict, target, Long.MAX_VALUE, receiver);
  }

  void add(Inference inference, @Nullable Object[] cleaned) {
    inference.add(cleaned).forEach(column -> unknown.merge(column, 1L, Long::sum));
    rows++;
  }

  void finish(Inference inference, Consumer<String> notes) {
    inference.flush();
    reportUnknown(notes);
  }

  /** Ranks divide the rows. Returns how many rows of this share have no label. */
  private long scoreShare(Group ranks, Target target, Scorecard card, Consumer<String> notes) {
    if (ranks.size() > 1) {
      Libtorch.useThreads(ranks.session().cores(), 1);
    }
    Inference inference = inference(target, card::add);
    List<String> columns =
        Stream.concat(blueprint.features().names().stream(), target.names().stream()).toList();
    AtomicLong seen = new AtomicLong();
    long unlabelled =
        source.scanLabelled(
            columns,
            notes,
            (cells, where) -> {
              if (seen.getAndIncrement() % ranks.size() == ranks.rank()) {
                add(inference, cells);
              }
            });
    inference.flush();
    return ranks.rank() == 0 ? unlabelled : 0;
  }

  private void reportUnknown(Consumer<String> notes) {
    unknown.forEach(
        (column, count) ->
            notes.accept(
                "column "
                    + Spelling.quote(column)
                    + ": "
                    + Spelling.count(count, "row")
                    + " with a category that was rare or unseen in training"));
  }
}
