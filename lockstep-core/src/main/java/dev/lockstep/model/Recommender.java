package dev.lockstep.model;

import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.recommend.ScoredItem;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The model of a job with {@code task: next_item}. Any number of threads may use it.
 *
 * <pre>{@code
 * try (Recommender model = Recommender.load(Path.of("run"))) {
 *   List<String> ten = model.recommend(List.of("tent", "stove"), 10).items();
 * }
 * }</pre>
 */
public final class Recommender implements AutoCloseable {
  /**
   * One user.
   *
   * @param history the items that the user has had, oldest first, as strings or numbers
   * @param columns the values of {@link #userColumns}. One that is absent is missing.
   */
  public record User(List<?> history, Map<String, ?> columns) {
    public static User of(List<?> history) {
      return new User(history, Map.of());
    }
  }

  private final LoadedRecommender model;
  private final boolean repeats;

  private Recommender(LoadedRecommender model, boolean repeats) {
    this.model = model;
    this.repeats = repeats;
  }

  public static Recommender load(Path folder) {
    LoadedRecommender model = SavedModel.read(folder, LoadedRecommender::of);
    return new Recommender(model, model.events.repeats());
  }

  /**
   * At most so many items for a user with this history, oldest first. With none that it knows, they
   * are the popular ones.
   */
  public Recommendations recommend(List<?> history, int count) {
    return recommendAll(List.of(User.of(history)), count).get(0);
  }

  /** As {@link #recommend} for each user, but in batches, which is much faster. */
  public List<Recommendations> recommendAll(List<User> users, int count) {
    Require.positive("the number of items", count);
    List<LoadedRecommender.UserHistory> known =
        users.stream().map(user -> model.user(user.history(), user.columns())).toList();
    Iterator<List<ScoredItem>> found = model.recommend(known, count, repeats).iterator();
    List<Recommendations> all = new ArrayList<>();
    for (User user : users) {
      List<ScoredItem> best = found.next();
      all.add(
          new Recommendations(
              best.stream().map(item -> model.spec.catalogue().name(item.id())).toList(),
              best.stream().map(ScoredItem::score).toList(),
              user.history().size() - known.get(all.size()).items().length));
    }
    return List.copyOf(all);
  }

  /**
   * The same model, which does or does not recommend what a user has had. By default the job's
   * {@code data.repeats} says. Closing either closes both.
   */
  public Recommender withRepeats(boolean allowed) {
    return new Recommender(model, allowed);
  }

  /**
   * A copy that can also recommend these items, for a {@code two_tower} that has {@link
   * #itemColumns}. Each map has those, and the job's item column. Items that it knows are passed
   * over. Close both.
   */
  public Recommender withItems(List<? extends Map<String, ?>> items) {
    return new Recommender(model.withItems(items), repeats);
  }

  /** Those that describe a user to a {@code two_tower}. */
  public List<String> userColumns() {
    return namesOf(model.spec.users());
  }

  public List<String> itemColumns() {
    return namesOf(model.spec.items());
  }

  @Override
  public void close() {
    model.close();
  }

  private static List<String> namesOf(@Nullable Features columns) {
    return columns == null ? List.of() : columns.names();
  }
}
