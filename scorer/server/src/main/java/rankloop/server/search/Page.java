package rankloop.server.search;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import rankloop.scorer.values.ValueReader;
import rankloop.server.guesthistory.Affinity;
import rankloop.server.guesthistory.ShownPage;
import rankloop.server.search.Treatment.Arm;

/**
 * A search's outcome.
 *
 * @param snapshot its version, or null if the host has none
 * @param firstPosition of the first result, from 1
 * @param unshown if the search explores, a sample of the candidates that it leaves out
 */
public record Page(Query query, String snapshot, Treatment treatment, int firstPosition,
    List<Result> results, List<Result> unshown, Gaps gaps) {

  /** Returns the keys of the listings' ids, in the order shown. */
  List<String> shown() {
    return texts(Query.LISTING).stream().map(ValueReader::id).toList();
  }

  /** Returns what a later click needs to know, with the values that these affinities compare. */
  public ShownPage forClicks(List<Affinity> affinities) {
    Map<String, List<String>> columns = new HashMap<>();
    affinities.stream().filter(each -> each.kind() != Affinity.Kind.ID).forEach(each ->
        columns.computeIfAbsent(each.column(), this::texts));
    return new ShownPage(query.guest(), shown(), columns);
  }

  private List<String> texts(String column) {
    IntFunction<String> texts = query.texts(column, new Gaps());
    return results.stream()
        .map(result -> Objects.requireNonNullElse(texts.apply(result.candidate()), "")).toList();
  }

  /** Names the treatment in one word. */
  public String kind() {
    boolean held = treatment.arm() == Arm.HOLDBACK && treatment.order() == Treatment.Order.RANKED;
    return held ? Arm.HOLDBACK.label() : treatment.order().name().toLowerCase(Locale.ROOT);
  }

  /**
   * Returns the body of the answer to the search.
   *
   * @param lost whether the search was to be logged, and may not have been
   */
  public byte[] reply(boolean lost) throws IOException {
    return JsonLine.of(json -> {
      json.writeStringField("search", query.id());
      json.writeStringField("model", treatment.ranker().version());
      if (snapshot != null) {
        json.writeStringField("snapshot", snapshot);
      }
      json.writeNumberField("found", query.candidates().size());
      json.writeBooleanField("randomised", treatment.randomised());
      json.writeArrayFieldStart("results");
      for (int place = 0; place < results.size(); place++) {
        writeResult(json, results.get(place), firstPosition + place);
      }
      json.writeEndArray();
      writeNames(json, "absent", gaps.absent());
      writeNames(json, "unreadable", gaps.unreadable());
      if (lost) {
        json.writeBooleanField("logged", false);
      }
    });
  }

  void writeValues(JsonGenerator json, Result result) throws IOException {
    query.candidates()
        .writeValues(json, result.candidate(), result.ranking().computed().of(result.candidate()));
  }

  private void writeResult(JsonGenerator json, Result result, int position) throws IOException {
    json.writeStartObject();
    json.writeStringField("listing", query.candidates().id(result.candidate()));
    json.writeNumberField("position", position);
    if (!Float.isNaN(result.score())) {
      json.writeNumberField("score", result.score());
    }
    double price = query.candidates().suggestedPrice(result.candidate());
    if (!Double.isNaN(price)) {
      json.writeNumberField("price", price);
    }
    if (query.withValues()) {
      json.writeFieldName("values");
      writeValues(json, result);
    }
    json.writeEndObject();
  }

  private static void writeNames(JsonGenerator json, String field, Collection<String> names)
      throws IOException {
    if (!names.isEmpty()) {
      json.writeFieldName(field);
      json.writeArray(names.toArray(String[]::new), 0, names.size());
    }
  }
}
