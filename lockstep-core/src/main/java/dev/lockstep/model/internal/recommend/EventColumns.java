package dev.lockstep.model.internal.recommend;

import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.Dates;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * What a job's {@code data} says of its events.
 *
 * @param repeats whether an item that a user has had is recommended again, unless a caller says
 *     otherwise
 */
public record EventColumns(
    String user, String item, String time, Dates.Order order, boolean repeats) {
  public static EventColumns read(Setting data) {
    String time = data.get("time").text();
    EventColumns columns =
        new EventColumns(
            data.get("user").text(),
            data.get("item").text(),
            time,
            Dates.Order.read(data.get("order")),
            data.get("repeats").flag(false));
    if (Set.copyOf(columns.names()).size() < 3) {
      throw data.error("needs three different columns as its user, item and time");
    }
    return columns;
  }

  public List<String> names() {
    return List.of(user, item, time);
  }

  /** Those of a table of recommendations: the user, the rank, the item and the score. */
  public List<String> recommendationColumns() {
    UnaryOperator<String> free =
        name -> name.equals(user) || name.equals(item) ? "recommended_" + name : name;
    return List.of(user, free.apply("rank"), item, free.apply("score"));
  }
}
