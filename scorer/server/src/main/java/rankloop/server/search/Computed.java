package rankloop.server.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.FloatNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntToDoubleFunction;

/**
 * The values that a host works out for one ranker and one search, by key.
 *
 * @param numbers the features, as functions of a candidate's index; NaN is missing
 * @param texts are only logged, and are the same for all candidates
 */
public record Computed(Map<String, IntToDoubleFunction> numbers, Map<String, String> texts) {

  /** Returns those of one candidate. */
  public Map<String, JsonNode> of(int candidate) {
    Map<String, JsonNode> values = new LinkedHashMap<>();
    numbers.forEach((key, feature) -> {
      float value = (float) feature.applyAsDouble(candidate);
      values.put(key, Float.isNaN(value) ? NullNode.getInstance() : FloatNode.valueOf(value));
    });
    texts.forEach((key, text) -> values.put(key, TextNode.valueOf(text)));
    return values;
  }
}
