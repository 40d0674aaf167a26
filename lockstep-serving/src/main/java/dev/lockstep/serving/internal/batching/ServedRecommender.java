package dev.lockstep.serving.internal.batching;

import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.recommend.ScoredItem;
import dev.lockstep.nn.Module;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A recommender. A row is a user, with a {@code history} and any columns of users, and its answer
 * is a list of items.
 */
final class ServedRecommender extends ServedModel {
  private static final String HISTORY = "history";
  private static final int USUAL_TOP = 10;
  private static final int MOST_TOP = 1000;

  private final LoadedRecommender loaded;

  ServedRecommender(SavedModel saved, LoadedRecommender loaded, Consumer<ServedModel> whenUnused) {
    super(saved, loaded.data, inputsOf(loaded), whenUnused);
    this.loaded = loaded;
  }

  private static List<ServedInput> inputsOf(LoadedRecommender loaded) {
    List<ServedInput> inputs = new ArrayList<>();
    Stream.ofNullable(loaded.spec.users())
        .forEach(users -> users.columns().forEach(column -> inputs.add(ServedInput.of(column))));
    boolean taken = inputs.stream().anyMatch(input -> input.name().equals(HISTORY));
    inputs.add(
        0,
        new ServedInput(
            taken ? loaded.events.item() : HISTORY, ServedInput.Kind.LIST, List.of(), true));
    return List.copyOf(inputs);
  }

  @Override
  public AnswerTable tableFor(AnswerRequest asked) {
    if (asked.allProbabilities() || asked.reasons() > 0) {
      throw Refusal.badRequest("all_probabilities and reasons are not for a recommender");
    } else if (asked.top() > MOST_TOP) {
      throw Refusal.badRequest("top may be at most " + MOST_TOP);
    }
    int top = Math.min(asked.top() > 0 ? asked.top() : USUAL_TOP, loaded.spec.catalogue().size());
    AnswerTable table =
        new AnswerTable(
            new AnswerRequest(
                false,
                0,
                top,
                asked.repeats() != null ? asked.repeats() : loaded.events.repeats()));
    table.declareList("items", String.class, top);
    table.declareList("scores", Double.class, top);
    table.declare("unknown", Long.class);
    return table;
  }

  @Override
  Pass newPass() {
    return new RankingPass();
  }

  /** Each row is scored against every item. */
  @Override
  int batchRows() {
    return loaded.spec.catalogue().size() > 100_000 ? MOST_BATCH_ROWS / 8 : MOST_BATCH_ROWS;
  }

  @Override
  Module module() {
    return loaded.module();
  }

  @Override
  void warmUp(Path folder, int threads) {
    Chunk typical =
        typicalRows(loaded.spec.users() == null ? List.of() : loaded.spec.users().columns(), 1);
    LoadedRecommender.UserHistory user =
        loaded.user(List.of(loaded.spec.catalogue().name(0)), typical);
    List<ScoredItem> best = loaded.recommend(List.of(user), 1, true).get(0);
    requireFinite(!best.isEmpty() && Double.isFinite(best.get(0).score()), folder);
  }

  @Override
  void free() {
    loaded.close();
  }

  private record Asked(
      List<LoadedRecommender.UserHistory> users,
      List<Integer> unknown,
      AnswerTable answers,
      List<List<ScoredItem>> found) {}

  private final class RankingPass implements Pass {
    private final List<Asked> queries = new ArrayList<>();

    @Override
    public Taken add(Chunk rows, AnswerTable answers) {
      Asked query = new Asked(new ArrayList<>(), new ArrayList<>(), answers, new ArrayList<>());
      BitSet unseen = new BitSet();
      List<CellIssue.Rows> issues = new ArrayList<>();
      for (int row = 0; row < rows.rows(); row++) {
        List<?> history = historyOf(rows.column(0).cell(row));
        Chunk own = rows.slice(row, 1);
        LoadedRecommender.UserHistory user =
            loaded.user(history, own.with(own.columns().subList(1, own.columns().size())));
        query.users().add(user);
        query.unknown().add(history.size() - user.items().length);
        unseen.set(row, user.items().length < history.size());
        Optional.ofNullable(user.columns()).ifPresent(encoded -> issues.addAll(encoded.issues()));
      }
      queries.add(query);
      issues.add(new CellIssue.Rows(columns().get(0).name(), CellIssue.UNSEEN, unseen));
      return new Taken(rows, issues);
    }

    @Override
    public void run() {
      for (boolean repeats : new boolean[] {false, true}) {
        List<Asked> alike =
            queries.stream()
                .filter(query -> Objects.equals(query.answers().request.repeats(), repeats))
                .toList();
        int top = alike.stream().mapToInt(query -> query.answers().request.top()).max().orElse(0);
        Iterator<List<ScoredItem>> found =
            loaded
                .recommend(
                    alike.stream().flatMap(query -> query.users().stream()).toList(), top, repeats)
                .iterator();
        alike.forEach(query -> query.users().forEach(user -> query.found().add(found.next())));
      }
    }

    @Override
    public void deliver(int place) {
      Asked query = queries.get(place);
      for (int row = 0; row < query.users().size(); row++) {
        List<ScoredItem> best =
            query.found().get(row).stream().limit(query.answers().request.top()).toList();
        Iterator<ValuesBuilder> cells = query.answers().cells();
        cells
            .next()
            .add(best.stream().map(item -> loaded.spec.catalogue().name(item.id())).toList());
        cells.next().add(best.stream().map(ScoredItem::score).toList());
        cells.next().addWhole(query.unknown().get(row));
      }
    }
  }

  /** A list in any form that a {@code sequence} takes, or the name of one item. */
  private List<?> historyOf(@Nullable Object cell) {
    if (cell == null) {
      return List.of();
    }
    return cell instanceof String && loaded.spec.catalogue().idOf(cell) >= 0
        ? List.of(cell)
        : BagColumn.values(cell, "|");
  }
}
