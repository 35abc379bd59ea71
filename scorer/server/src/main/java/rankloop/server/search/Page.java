package rankloop.server.search;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import rankloop.server.listings.Listings;
import rankloop.server.prices.Quote;

/** A search's outcome, which it writes as the reply and as the line in the log. */
public final class Page {
  private static final int EVENT_FORMAT = 1;
  private static final int TYPICAL_BYTES = 16 << 10;
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build();

  private final Query query;
  private final Listings listings;
  private final Treatment treatment;
  private final int found;
  private final int firstPosition;
  private final List<Result> results;
  private final List<Map<String, JsonNode>> liveValues;
  private final Set<String> absent;

  private interface Fields {
    void write(JsonGenerator json) throws IOException;
  }

  Page(Query query, Listings listings, Treatment treatment, int found, int firstPosition,
      List<Result> results, List<Map<String, JsonNode>> liveValues, Set<String> absent) {
    this.query = query;
    this.listings = listings;
    this.treatment = treatment;
    this.found = found;
    this.firstPosition = firstPosition;
    this.results = results;
    this.liveValues = liveValues;
    this.absent = absent;
  }

  /** Returns how many candidates there were. */
  public int found() {
    return found;
  }

  /** Returns the features that neither the snapshot nor the request had. */
  public Set<String> absent() {
    return absent;
  }

  /** Returns the listings' ids, in the order shown. */
  public List<String> shown() {
    return results.stream().map(result -> listings.id(result.row())).toList();
  }

  public byte[] reply() throws IOException {
    return line(json -> {
      json.writeStringField("search", query.id());
      json.writeStringField("model", treatment.model());
      json.writeStringField("snapshot", listings.version());
      json.writeNumberField("found", found);
      json.writeBooleanField("randomised", treatment.randomised());
      writeResults(json, false);
    });
  }

  /** Returns a {@code rankloop.Event}, streamed: building the message would cost far more. */
  public byte[] logLine() throws IOException {
    return line(json -> {
      json.writeNumberField("format", EVENT_FORMAT);
      json.writeStringField("id", query.id());
      json.writeStringField("time", query.time().toString());
      if (!query.guest().isEmpty()) {
        json.writeStringField("guest", query.guest());
      }
      json.writeObjectFieldStart("search");
      json.writeFieldName("request");
      query.values().write(json);
      writeResults(json, true);
      json.writeBooleanField("randomised", treatment.randomised());
      json.writeStringField("snapshot", listings.version());
      if (treatment.experiment() != null) {
        json.writeStringField("experiment", treatment.experiment());
      }
      if (treatment.arm() != null) {
        json.writeStringField("arm", treatment.arm().label());
      }
      json.writeEndObject();
    });
  }

  private void writeResults(JsonGenerator json, boolean forLog) throws IOException {
    json.writeArrayFieldStart("results");
    for (int place = 0; place < results.size(); place++) {
      Result result = results.get(place);
      json.writeStartObject();
      json.writeStringField("listing", listings.id(result.row()));
      json.writeNumberField("position", firstPosition + place);
      json.writeNumberField("score", result.score());
      if (!forLog && liveValues.get(place).containsKey(Quote.TABLE)) {
        json.writeNumberField("price", query.quote().suggested(result.row()));
      }
      if (forLog) {
        json.writeStringField("model", result.model());
      }
      if (forLog && result.team() != null) {
        json.writeStringField("team", result.team().label());
      }
      if (forLog || query.withValues()) {
        json.writeFieldName("values");
        listings.writeValues(json, result.row(), liveValues.get(place));
      }
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static byte[] line(Fields fields) throws IOException {
    var bytes = new ByteArrayOutputStream(TYPICAL_BYTES);
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      json.writeStartObject();
      fields.write(json);
      json.writeEndObject();
      json.writeRaw('\n');
    }
    return bytes.toByteArray();
  }
}
