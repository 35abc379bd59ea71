package rankloop.server.http;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import rankloop.proto.Event;
import rankloop.server.candidates.Retrieved;

/** Holds the paths, fields and limits in docs/openapi.yaml to the server's. */
class OpenApiTest {
  private static final String CANDIDATES = "Rank/properties/candidates";

  private final JsonNode api;

  OpenApiTest() throws IOException {
    api = new YAMLMapper().readTree(new File("../../docs/openapi.yaml"));
  }

  @Test
  void itHasEveryPathWithItsMethod() {
    Map<String, String> methods = new HashMap<>();
    api.get("paths").properties().forEach(path -> methods.put(
        Api.route(path.getKey()),
        String.join(" ", keys(path.getValue())).toUpperCase(Locale.ROOT)));
    assertEquals(Api.METHODS, methods);
  }

  @Test
  void itHasEveryFieldOfASearchAndOfAnEvent() {
    assertEquals(RankRequest.FIELDS, keys(schema("Rank").get("properties")));
    assertEquals(CandidatesReader.FIELDS, keys(schema(CANDIDATES + "/items/properties")));
    assertEquals(SearchRequest.FIELDS, keys(schema("Search").get("properties")));
    assertEquals(fields(Event.getDescriptor()).stream().filter(name -> !name.equals("search"))
        .toList(), keys(schema("Event").get("properties")));
    for (String kind : List.of("click", "view", "booking", "cancellation")) {
      assertEquals(fields(Event.getDescriptor().findFieldByName(kind).getMessageType()),
          keys(schema("Event").at("/properties/" + kind + "/properties")));
    }
  }

  @Test
  void itsLimitsAreTheServers() {
    Map.of(
        "Text/maxLength", Field.MAX_TEXT,
        "Rows/properties/rows/maxItems", ScoreRequest.MAX_ROWS,
        "Rows/properties/history/properties/clicked/maxItems", ScoreSignals.MAX_LISTINGS,
        "Events/properties/events/maxItems", EventsRequest.MAX_EVENTS,
        "Search/properties/guests/maximum", SearchRequest.MAX_GUESTS,
        "Search/properties/page/maximum", QueryFields.MAX_PAGE,
        "Search/properties/context/maxProperties", QueryFields.MAX_CONTEXT,
        "Search/properties/filters/maxProperties", Filters.MAX_FILTERS,
        "Filter/oneOf/0/maxItems", Filters.MAX_CHOICES,
        "Page/properties/found/maximum", Retrieved.MAX_CANDIDATES)
        .forEach((place, limit) -> assertEquals(limit, schema(place).asInt(), place));
    Map.of(
        CANDIDATES + "/maxItems", CandidatesReader.MAX_CANDIDATES,
        CANDIDATES + "/items/properties/values/maxProperties", CandidatesReader.MAX_NAMES,
        "Rank/properties/page_size/maximum", RankRequest.MAX_PAGE_SIZE)
        .forEach((place, limit) -> assertEquals(limit, schema(place).asInt(), place));
  }

  private JsonNode schema(String place) {
    return api.at("/components/schemas/" + place);
  }

  private static List<String> keys(JsonNode object) {
    return object.properties().stream().map(Map.Entry::getKey).toList();
  }

  private static List<String> fields(Descriptor message) {
    return message.getFields().stream().map(FieldDescriptor::getName).toList();
  }
}
