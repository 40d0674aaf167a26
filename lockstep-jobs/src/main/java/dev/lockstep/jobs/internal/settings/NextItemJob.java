package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.survey.DataSection;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.recommend.EventColumns;
import dev.lockstep.model.internal.recommend.RankMetric;
import dev.lockstep.model.internal.recommend.RecommenderSizes;
import java.nio.file.Path;
import java.util.List;

/**
 * A job with {@code task: next_item}, with every key checked and no data read yet.
 *
 * @param data as a table's reader takes it, with the item as its label
 * @param validationUsers the most users to validate on; 0 for no validation
 * @param text with no defaults
 */
public record NextItemJob(
    DataSection data,
    EventColumns events,
    int validationUsers,
    RecommenderSizes sizes,
    Setting metrics,
    TrainingSections training,
    JsonNode resolved,
    JobText text,
    Path folder) {
  public static final String USER_COLUMNS = "user_columns";
  public static final String ITEM_COLUMNS = "item_columns";

  /**
   * More would say little more, and each costs a ranking of all items and keeps an event from
   * training.
   */
  private static final int USUAL_VALIDATION_USERS = 5000;

  private static final String DEFAULTS =
      """
      {"optimizer": {"type": "adamw", "lr": 0.003, "weight_decay": 0.1}}
      """;

  /** Paths are relative to {@code folder}. */
  public static NextItemJob read(JobText text, Path folder) {
    Require.that(
        !TopicSection.isNamedIn(text.tree()),
        "task: next_item does not go with a topic, since it needs each user's whole history. Train on a file of the events.");
    return read(text, folder, Json.object());
  }

  /** Throws for a job of another task, or of none, that names events and no label. */
  static void requireNoEvents(JobText text) {
    JsonNode data = text.tree().path("data");
    if (!data.hasNonNull("label") && data.has("user") && data.has("item")) {
      throw text.root()
          .get("task")
          .error("must be next_item for a job with data.user and data.item");
    }
  }

  /** This job, with the defaults that follow from its events. */
  public NextItemJob with(ObjectNode defaults) {
    // A schedule's keys mean something only together.
    return read(
        text,
        folder,
        text.tree().hasNonNull("schedule") ? defaults.deepCopy().without("schedule") : defaults);
  }

  private static NextItemJob read(JobText asked, Path folder, ObjectNode defaults) {
    Setting given = asked.root().get("data").require();
    for (String key : List.of("label", "label_map", "positive", "weight", "group")) {
      if (given.has(key)) {
        throw given
            .get(key)
            .error(
                "does not go with task: next_item, which has data.user, data.item and data.time");
      }
    }
    if (given.isMap() && given.has("user") && given.has("item") && !given.get("time").isPresent()) {
      throw given
          .get("time")
          .error(
              "is required. If the table has no times, add a column that numbers its rows, oldest first.");
    }
    JobText text = labelled(asked, given.get("item").text());
    for (Setting other :
        List.of(
            asked.root().get("tune"),
            asked.root().get("train").get("folds"),
            asked.root().get("model").option("init"))) {
      if (other.isPresent()) {
        throw other.error("does not go with task: next_item");
      }
    }
    text.fillIn((ObjectNode) Json.parse(DEFAULTS));
    text.fillIn(defaults);
    Setting job = text.root();
    job.get("task").text();
    EventColumns events = EventColumns.read(job.get("data"));
    requireNoSequence(job.get("data").get("columns"));
    DataSection data = new DataSection(job.get("data"), false);
    if (data.spec(events.item()).kind() != ColumnType.AUTO) {
      throw job.get("data")
          .get("columns")
          .get(events.item())
          .error("is the item, whose values are always ids. Remove its type.");
    }
    int users = validationUsers(data, events);
    RecommenderSizes sizes = RecommenderSizes.read(job.get("model"));
    for (String key : List.of(USER_COLUMNS, ITEM_COLUMNS)) {
      Setting columns = job.get("data").get(key);
      if (!columns.texts().isEmpty() && sizes.type() != RecommenderSizes.Type.TWO_TOWER) {
        throw columns.error("needs model.type: two_tower");
      }
    }
    RankMetric.read(job.get("metrics"), 1);
    TrainingSections training = TrainingSections.read(job, folder, users > 0, false);
    job.rejectUnknownKeys();
    ObjectNode resolved = (ObjectNode) job.resolved();
    resolved.withObjectProperty("data").put("validation_users", users).remove("label");
    return new NextItemJob(
        data, events, users, sizes, job.get("metrics"), training, resolved, asked, folder);
  }

  private static void requireNoSequence(Setting columns) {
    for (String name : columns.keys()) {
      Setting column = columns.get(name);
      if (column.type().choice(ColumnType.class, ColumnType.AUTO) == ColumnType.SEQUENCE) {
        throw column.error(
            "is a sequence, but task: next_item builds the histories itself. Ignore the column, or make it a multi_category.");
      }
    }
  }

  private static JobText labelled(JobText asked, String label) {
    JobText text = asked.copy();
    text.tree().withObjectProperty("data").put("label", label);
    return text;
  }

  private static int validationUsers(DataSection data, EventColumns events) {
    Setting validation = data.setting.get("validation");
    Setting split = data.setting.get("split");
    if (data.hasSeparateValidation()) {
      throw validation.error(
          "must be the share of the latest events, or 0. To score another file, use lockstep evaluate.");
    } else if (split.isPresent()
        && !(split.has("time") && split.get("time").text().equals(events.time()))) {
      throw split.error("can only be {time: " + events.time() + "} for task: next_item");
    }
    int users = data.setting.get("validation_users").count(0, USUAL_VALIDATION_USERS);
    return validation.isPresent() && data.heldOut() == 0 ? 0 : users;
  }

  /**
   * The section for a survey of just the {@code wanted} of a table's columns, on all rows. The time
   * stands in for its label, since a label may not mix numbers and words as ids do.
   */
  public DataSection surveying(List<String> wanted, List<String> all) {
    JobText own = labelled(text, events.time());
    ObjectNode section = own.tree().withObjectProperty("data");
    section.remove(List.of("validation", "split"));
    all.stream()
        .filter(name -> !wanted.contains(name) && !name.equals(events.time()))
        .forEach(name -> section.withObjectProperty("columns").put(name, "ignore"));
    if (section.path("columns").path(events.time()) instanceof ObjectNode time) {
      time.retain("missing");
    } else {
      section.withObjectProperty("columns").remove(events.time());
    }
    return new DataSection(own.root().get("data"), false);
  }
}
