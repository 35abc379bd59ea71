package rankloop.server.candidates;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Map;
import rankloop.scorer.values.ValueReader;

/** What one search chooses from: found in the snapshot, or sent. Each is known by its index. */
public sealed interface Candidates permits Retrieved, Sent {
  int size();

  /** Returns the listing's id, as the snapshot or the caller spells it. */
  String id(int candidate);

  /** Returns the key of that id, as the logs' reader spells it, or null if that is "missing". */
  default String key(int candidate, ValueReader logReader) {
    return logReader.key(id(candidate));
  }

  /** Returns the listing's row in the snapshot, or -1 if there is none. */
  int row(int candidate);

  /** Among equal scores, the candidate for which this is least comes first. */
  int tieBreak(int candidate);

  /** Returns the candidates' own values under this key, or null if none of them has any. */
  Values values(String key);

  /** Returns the price that Smart Pricing suggests, or NaN. */
  default double suggestedPrice(int candidate) {
    return Double.NaN;
  }

  /**
   * Writes all of a candidate's values as an object.
   *
   * @param computed by key, the values of this search that join or replace the candidate's own
   */
  void writeValues(JsonGenerator json, int candidate, Map<String, JsonNode> computed)
      throws IOException;
}
