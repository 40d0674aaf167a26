package dev.lockstep.model.internal.files;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.ColumnCleaner;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.BatchLayout;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.networks.ModulePool;
import dev.lockstep.model.internal.recommend.Catalogue;
import dev.lockstep.model.internal.recommend.EventColumns;
import dev.lockstep.model.internal.recommend.NextItemNetwork;
import dev.lockstep.model.internal.recommend.Popularity;
import dev.lockstep.model.internal.recommend.RankMetric;
import dev.lockstep.model.internal.recommend.RecommenderSizes;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.model.internal.recommend.ScoredItem;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A saved recommender, ready to rank. Any number of threads may use it. */
public final class LoadedRecommender implements AutoCloseable {
  /** So many users' scores are computed together. */
  public static final int BATCH = 256;

  private static final int MOST_ITEMS_OF_BATCH = 1 << 17;

  /**
   * One user.
   *
   * @param items the ids of those that the model knows, oldest first
   * @param columns one row of the model's user columns, if it has any
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record UserHistory(long[] items, @Nullable EncodedRows columns) {}

  public final RecommenderSpec spec;
  public final EventColumns events;

  /** The job's section, as a table's reader takes it. */
  public final Setting data;

  private final Cleaning cleaning;
  public final Notation notation;
  private final Setting root;
  private final Map<String, ColumnCleaner> cleaners = new ConcurrentHashMap<>();
  private final ModulePool pool;
  private final Popularity popularity;
  private final double allEvents;

  private LoadedRecommender(RecommenderSpec spec, Setting root, Module network) {
    this.spec = spec;
    this.root = root;
    pool = new ModulePool(network, null);
    events = EventColumns.read(root.get("job").get("data"));
    data =
        Setting.root(
            root.get("job").get("data").tree().put("label", events.item()),
            path -> ModelFiles.DESCRIPTION);
    cleaning = new Cleaning(data);
    notation = Notation.of(root);
    Catalogue catalogue = spec.catalogue();
    popularity = new Popularity(catalogue.size(), catalogue::count, catalogue::name);
    allEvents = (double) IntStream.range(0, catalogue.size()).mapToLong(catalogue::count).sum();
  }

  public static LoadedRecommender of(SavedModel saved) {
    Require.that(
        saved.isRecommender(),
        saved.weights().resolveSibling("")
            + " holds no recommender, which a job with task: next_item trains");
    Setting root = saved.root();
    RecommenderSpec spec =
        RecommenderSpec.fromJson(
            RecommenderSizes.read(root.get("architecture").require()), saved.description(), root);
    ObjectNode small = Json.object().setAll(saved.description());
    Setting kept =
        Setting.root(small.without("items"), path -> ModelFiles.DESCRIPTION + " is damaged");
    return new LoadedRecommender(spec, kept, saved.load(new NextItemNetwork(spec)));
  }

  /** A user from raw values. Items that the model does not know are passed over. */
  public UserHistory user(List<?> history, Map<String, ?> columns) {
    return user(history, chunkOf(spec.users(), List.of(columns)));
  }

  /** As the other, with one row of the users' columns in their order. */
  public UserHistory user(List<?> history, Chunk columns) {
    long[] ids =
        history.stream()
            .filter(Objects::nonNull)
            .mapToLong(spec.catalogue()::idOf)
            .filter(id -> id >= 0)
            .toArray();
    return new UserHistory(ids, spec.users() == null ? null : encode(spec.users(), columns));
  }

  /** The fitted columns of items. It throws if there are none. */
  public Features itemColumns() {
    Require.that(
        spec.items() != null,
        "only a two_tower that was trained with columns of items can place new ones");
    return requireNonNull(spec.items());
  }

  /** As the other, from raw values. Items that the model knows are passed over. */
  public LoadedRecommender withItems(List<? extends Map<String, ?>> rows) {
    Map<String, Map<String, ?>> added = new LinkedHashMap<>();
    for (Map<String, ?> row : rows) {
      Object item = row.get(events.item());
      Require.that(item != null, "a new item needs its " + Spelling.quote(events.item()));
      if (spec.catalogue().idOf(requireNonNull(item)) < 0) {
        added.put(Cells.key(item), row);
      }
    }
    return withItems(
        List.copyOf(added.keySet()),
        encode(itemColumns(), chunkOf(itemColumns(), List.copyOf(added.values()))));
  }

  /**
   * A copy that also knows these items, from their {@link #itemColumns}. The caller closes both.
   */
  public LoadedRecommender withItems(List<String> names, EncodedRows columns) {
    RecommenderSpec more =
        new RecommenderSpec(spec.sizes(), spec.catalogue().plus(names), spec.users(), spec.items());
    return new LoadedRecommender(
        more,
        root,
        using(
            network ->
                network.settled(
                    more.catalogue(), names.isEmpty() ? null : columns.toBatch().inputs())));
  }

  private static Chunk chunkOf(@Nullable Features columns, List<? extends Map<String, ?>> rows) {
    List<String> names = columns == null ? List.of() : columns.names();
    ChunkBuilder cells = new ChunkBuilder(names.size(), rows.size());
    rows.forEach(row -> cells.add((values, column) -> values.add(row.get(names.get(column)))));
    return cells.build(RowLocations.named(""));
  }

  private EncodedRows encode(Features columns, Chunk raw) {
    return EncodedRows.of(
        new BatchLayout(columns, null), List.of(cleaning.of(columns.names()).apply(raw)));
  }

  /**
   * For each user, at most {@code count} items. One with no history gets popular ones, scored by
   * the log of their share of events.
   */
  public List<List<ScoredItem>> recommend(List<UserHistory> users, int count, boolean repeats) {
    List<List<ScoredItem>> all = new ArrayList<>();
    for (int start = 0; start < users.size(); start += BATCH) {
      List<UserHistory> batch = users.subList(start, Math.min(users.size(), start + BATCH));
      List<UserHistory> known = batch.stream().filter(user -> user.items().length > 0).toList();
      Iterator<List<ScoredItem>> found =
          (known.isEmpty()
                  ? List.<List<ScoredItem>>of()
                  : using(
                      network ->
                          network.best(vectors(network, known), hidden(known, repeats), count)))
              .iterator();
      batch.forEach(user -> all.add(user.items().length > 0 ? found.next() : popular(count)));
    }
    return all;
  }

  /** How many users to take together, if each is to get {@code count} items. */
  public int batchFor(int count) {
    return Math.max(
        1, Math.min(BATCH, MOST_ITEMS_OF_BATCH / Math.min(count, spec.catalogue().size())));
  }

  /** Adds to each tally where the targets rank, for users who each have a history. */
  public void rank(
      List<UserHistory> users, long[] targets, int listed, List<RankMetric.Tally> tallies) {
    using(
        network -> {
          Tensor ranks =
              network
                  .rank(vectors(network, users), targets, hidden(users, events.repeats()), listed)
                  .tensors()
                  .only();
          tallies.forEach(tally -> tally.add(ranks, Tensor.of(targets)));
          return tallies;
        });
  }

  public Module module() {
    return pool.module();
  }

  public Popularity popularity() {
    return popularity;
  }

  /** End to end, for users who each have a history. */
  public float[] userVectors(List<UserHistory> users) {
    return using(network -> vectors(network, users).toFloatArray());
  }

  /** End to end, of the ids from {@code start} up to {@code end}. */
  public float[] itemVectors(int start, int end) {
    return using(network -> network.itemVectors(start, end).toFloatArray());
  }

  /** Calls that are under way finish first. */
  @Override
  public void close() {
    pool.close();
  }

  private <T> T using(Function<NextItemNetwork, T> work) {
    return pool.borrowing(
        unused -> {
          try (Scope scope = Scope.open()) {
            return Autograd.withoutGradients(() -> work.apply((NextItemNetwork) pool.module()));
          }
        });
  }

  private Tensor vectors(NextItemNetwork network, List<UserHistory> users) {
    Tensors columns = Tensors.none();
    if (spec.users() != null) {
      EncodedRows all = new EncodedRows(new BatchLayout(spec.users(), null), users.size());
      users.forEach(user -> all.add(requireNonNull(user.columns()), 0, 1));
      columns = all.toBatch().inputs();
    }
    return network.userVectors(users.stream().map(UserHistory::items).toList(), columns);
  }

  private static List<long[]> hidden(List<UserHistory> users, boolean repeats) {
    return users.stream().map(user -> repeats ? new long[0] : user.items()).toList();
  }

  private List<ScoredItem> popular(int count) {
    return popularity
        .without(new long[0])
        .limit(count)
        .takeWhile(id -> spec.catalogue().count(id) > 0)
        .mapToObj(id -> new ScoredItem(id, Math.log(spec.catalogue().count(id) / allEvents)))
        .toList();
  }

  /** Null for a cell that the job's markers make a missing value. */
  public @Nullable Object clean(String column, @Nullable Object cell) {
    return cell == null ? null : cleaners.computeIfAbsent(column, cleaning::of).clean(cell);
  }
}
