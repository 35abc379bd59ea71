package rankloop.server.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.FloatNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.google.common.collect.Comparators;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * What one ranker makes of a search's candidates.
 *
 * @param order of the candidates' indices, best first
 * @param computed by key, the values that the host worked out for this ranker; NaN is missing
 */
record Ranking(String model, float[] scores, Comparator<Integer> order,
    Map<String, IntToDoubleFunction> computed) {

  /** Returns the first {@code count} results, without sorting the others. */
  List<Result> top(int count) {
    return IntStream.range(0, scores.length).boxed().collect(Comparators.least(count, order))
        .stream().map(this::result).toList();
  }

  Result result(int candidate) {
    // Adding zero makes the two zeros one.
    return new Result(candidate, scores[candidate] + 0f, this, null, Double.NaN);
  }

  /** Returns what the ranker was given in place of, or beside, a candidate's own values. */
  Map<String, JsonNode> computedFor(int candidate) {
    Map<String, JsonNode> values = new LinkedHashMap<>();
    computed.forEach((key, feature) -> {
      float value = (float) feature.applyAsDouble(candidate);
      values.put(key, Float.isNaN(value) ? NullNode.getInstance() : FloatNode.valueOf(value));
    });
    return values;
  }
}
