package rankloop.server.search;

import static rankloop.proto.Result.LISTING_FIELD_NUMBER;
import static rankloop.proto.Result.MODEL_FIELD_NUMBER;
import static rankloop.proto.Result.POSITION_FIELD_NUMBER;
import static rankloop.proto.Result.PROPENSITY_FIELD_NUMBER;
import static rankloop.proto.Result.SCORE_FIELD_NUMBER;
import static rankloop.proto.Result.TEAM_FIELD_NUMBER;
import static rankloop.proto.Result.VALUES_FIELD_NUMBER;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;
import rankloop.proto.Event;
import rankloop.proto.Search;
import rankloop.server.search.Treatment.Arm;

/**
 * Writes a page as a {@code rankloop.Event} in Protobuf's JSON form. It is streamed, because
 * building the message would cost far more, but every key comes from events.proto.
 */
public final class SearchEvent {
  /** The format that a host writes in every event. */
  public static final int FORMAT = 1;

  private static final Map<Integer, String> EVENT = keys(Event.getDescriptor());
  private static final Map<Integer, String> SEARCH = keys(Search.getDescriptor());
  private static final Map<Integer, String> RESULT = keys(rankloop.proto.Result.getDescriptor());

  private SearchEvent() {}

  /** Returns the page's line for the event log. */
  public static byte[] line(Page page) throws IOException {
    Query query = page.query();
    return JsonLine.of(json -> {
      json.writeNumberField(EVENT.get(Event.FORMAT_FIELD_NUMBER), FORMAT);
      json.writeStringField(EVENT.get(Event.ID_FIELD_NUMBER), query.id());
      json.writeStringField(EVENT.get(Event.TIME_FIELD_NUMBER), query.time().toString());
      if (!query.guest().isEmpty()) {
        json.writeStringField(EVENT.get(Event.GUEST_FIELD_NUMBER), query.guest());
      }
      json.writeObjectFieldStart(EVENT.get(Event.SEARCH_FIELD_NUMBER));
      writeSearch(json, page);
      json.writeEndObject();
    });
  }

  private static void writeSearch(JsonGenerator json, Page page) throws IOException {
    json.writeFieldName(SEARCH.get(Search.REQUEST_FIELD_NUMBER));
    page.query().values().write(json);
    json.writeArrayFieldStart(SEARCH.get(Search.RESULTS_FIELD_NUMBER));
    for (int place = 0; place < page.results().size(); place++) {
      writeResult(json, page, page.results().get(place), page.firstPosition() + place);
    }
    json.writeEndArray();
    Treatment treatment = page.treatment();
    json.writeBooleanField(SEARCH.get(Search.RANDOMISED_FIELD_NUMBER), treatment.randomised());
    writeIfAny(json, SEARCH.get(Search.SNAPSHOT_FIELD_NUMBER), page.snapshot());
    writeIfAny(json, SEARCH.get(Search.EXPERIMENT_FIELD_NUMBER), treatment.experiment());
    writeIfAny(json, SEARCH.get(Search.ARM_FIELD_NUMBER), label(treatment.arm()));
    writeIfAny(json, SEARCH.get(Search.HOLDBACK_FIELD_NUMBER), treatment.holdback());
    json.writeNumberField(
        SEARCH.get(Search.CANDIDATES_FIELD_NUMBER), page.query().candidates().size());
    if (treatment.order() == Treatment.Order.FALLBACK) {
      json.writeBooleanField(SEARCH.get(Search.FALLBACK_FIELD_NUMBER), true);
    }
    if (!page.unshown().isEmpty()) {
      json.writeArrayFieldStart(SEARCH.get(Search.UNSHOWN_FIELD_NUMBER));
      for (Result result : page.unshown()) {
        writeResult(json, page, result, 0);
      }
      json.writeEndArray();
    }
  }

  private static void writeResult(JsonGenerator json, Page page, Result result, int position)
      throws IOException {
    json.writeStartObject();
    json.writeStringField(
        RESULT.get(LISTING_FIELD_NUMBER), page.query().candidates().id(result.candidate()));
    json.writeNumberField(RESULT.get(POSITION_FIELD_NUMBER), position);
    if (!Float.isNaN(result.score())) {
      json.writeNumberField(RESULT.get(SCORE_FIELD_NUMBER), result.score());
    }
    json.writeStringField(RESULT.get(MODEL_FIELD_NUMBER), result.ranking().model());
    writeIfAny(json, RESULT.get(TEAM_FIELD_NUMBER), label(result.team()));
    if (!Double.isNaN(result.propensity())) {
      json.writeNumberField(RESULT.get(PROPENSITY_FIELD_NUMBER), result.propensity());
    }
    json.writeFieldName(RESULT.get(VALUES_FIELD_NUMBER));
    page.writeValues(json, result);
    json.writeEndObject();
  }

  private static void writeIfAny(JsonGenerator json, String key, String text) throws IOException {
    if (text != null) {
      json.writeStringField(key, text);
    }
  }

  private static String label(Arm arm) {
    return arm == null ? null : arm.label();
  }

  private static Map<Integer, String> keys(Descriptor message) {
    return message.getFields().stream()
        .collect(Collectors.toMap(FieldDescriptor::getNumber, FieldDescriptor::getJsonName));
  }
}
