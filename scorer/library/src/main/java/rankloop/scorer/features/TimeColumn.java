package rankloop.scorer.features;

import static rankloop.scorer.modelfile.Checks.require;

import java.time.LocalDateTime;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import rankloop.scorer.InvalidModelException;

/**
 * A column of times, such as {@code check_in}. Derived features take its parts, as numbers named
 * like {@code weekday(check_in)}.
 *
 * @param parts by the index of the input that holds the part
 */
public record TimeColumn(Map<Integer, ToDoubleFunction<LocalDateTime>> parts) {
  private static final Map<String, ToDoubleFunction<LocalDateTime>> PARTS = Map.of(
      "hour", LocalDateTime::getHour,
      "weekday", time -> time.getDayOfWeek().getValue(),
      "month", LocalDateTime::getMonthValue,
      "days", time -> time.toLocalDate().toEpochDay());

  /** Returns the columns that the named inputs are parts of, by name. */
  static Map<String, TimeColumn> of(Collection<String> named, List<InputColumn> inputs)
      throws InvalidModelException {
    List<String> names = inputs.stream().map(InputColumn::name).toList();
    Map<String, TimeColumn> times = new LinkedHashMap<>();
    for (String name : named) {
      String[] split = name.split("\\(", 2);
      require(PARTS.containsKey(split[0]) && name.endsWith(")") && split.length == 2,
          "%s is no part of a time that this scorer knows", name);
      times.computeIfAbsent(split[1].substring(0, split[1].length() - 1),
          column -> new TimeColumn(new HashMap<>()))
          .parts.put(names.indexOf(name), PARTS.get(split[0]));
    }
    return times;
  }
}
