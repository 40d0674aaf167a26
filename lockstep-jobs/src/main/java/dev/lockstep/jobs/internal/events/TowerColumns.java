package dev.lockstep.jobs.internal.events;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.settings.NextItemJob;
import dev.lockstep.jobs.internal.split.RandomSplit;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.jobs.internal.survey.Profile;
import dev.lockstep.jobs.internal.survey.Profiling;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.recommend.RecommenderSizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fitted columns of users and of items, for a {@code two_tower}. Each is null if there is none.
 */
record TowerColumns(@Nullable Features users, @Nullable Features items, Notation notation) {
  static TowerColumns fit(NextItemJob job, TableSource source, Consumer<Notice> notes) {
    Setting ofUsers = job.data().setting.get(NextItemJob.USER_COLUMNS);
    Setting ofItems = job.data().setting.get(NextItemJob.ITEM_COLUMNS);
    List<String> users = new ArrayList<>(ofUsers.texts());
    List<String> items = new ArrayList<>(ofItems.texts());
    List<String> named =
        Stream.of(job.events().names(), users, items).flatMap(List::stream).toList();
    if (Set.copyOf(named).size() < named.size()) {
      throw (users.isEmpty() ? ofItems : ofUsers)
          .error("names a column that has another part already");
    }
    List<String> all =
        source
            .table()
            .names(
                Stream.concat(named.stream(), job.data().mentioned().stream()).distinct().toList());
    List<String> others =
        job.data().featuresAmong(all).stream().filter(name -> !named.contains(name)).toList();
    boolean towers = job.sizes().type() == RecommenderSizes.Type.TWO_TOWER;
    if (towers && !others.isEmpty() && !(ofUsers.isPresent() && ofItems.isPresent())) {
      ColumnOwners owners = new ColumnOwners(source, job.events(), others);
      users.addAll(ofUsers.isPresent() ? List.of() : owners.ofUsers);
      items.addAll(ofItems.isPresent() ? List.of() : owners.ofItems);
    }
    List<String> wanted = Stream.concat(users.stream(), items.stream()).toList();
    List<String> unused =
        others.stream().filter(name -> !wanted.contains(name)).map(Spelling::quote).toList();
    if (!unused.isEmpty()) {
      notes.accept(
          Notice.info(
              "left out "
                  + Spelling.list(unused)
                  + (towers
                      ? ", as of neither the user nor the item; data.user_columns and data.item_columns can say otherwise"
                      : "; model.type: two_tower reads the columns of users and items")));
    }
    if (wanted.isEmpty()) {
      return new TowerColumns(null, null, Notation.UNSETTLED);
    }
    DataSection section = job.surveying(wanted, all);
    TableSource surveyed =
        TableSource.of(source.table().with(section.options), section.cleaning(), source.progress());
    Profile profile =
        new Profiling(surveyed, section, later -> new RandomSplit(0, 0, false)).profile().profile();
    profile
        .warnings()
        .forEach(
            (name, warning) ->
                notes.accept(Notice.warning("column " + Spelling.quote(name) + " " + warning)));
    return new TowerColumns(
        among(job, profile, users, "user", notes),
        among(job, profile, items, "item", notes),
        Notation.UNSETTLED.settling(profile.decimals()));
  }

  private static @Nullable Features among(
      NextItemJob job, Profile profile, List<String> names, String owner, Consumer<Notice> notes) {
    List<Column> columns = new ArrayList<>();
    for (Column column : profile.features().columns()) {
      if (!names.contains(column.name())) {
        continue;
      }
      String name = Spelling.quote(column.name());
      Require.that(
          column.role() != Column.Role.IMAGE
              && job.data().spec(column.name()).encoder().path() == null,
          "column "
              + name
              + " needs an encoder, which a two_tower does not run. Ignore it under data.columns, or give its vectors from lockstep embed.");
      notes.accept(Notice.info("  " + name + ", of the " + owner + ": " + column.summary()));
      columns.add(column);
    }
    return columns.isEmpty() ? null : new Features(columns);
  }
}
