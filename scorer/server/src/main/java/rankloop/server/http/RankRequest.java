package rankloop.server.http;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import rankloop.server.candidates.Sent;
import rankloop.server.errors.Refusal;
import rankloop.server.search.Query;
import rankloop.server.search.Query.Purpose;
import rankloop.server.search.Ranker;
import rankloop.server.search.RequestValues;
import rankloop.server.search.ServingState;

/** Reads the body of {@code POST /rank}. The candidates are streamed, and the rest is a tree. */
final class RankRequest {
  static final int MAX_BYTES = 16 << 20;
  static final int MAX_PAGE_SIZE = 1000;
  static final List<String> FIELDS = List.of(
      "id", "guest", "context", "candidates", "page_size", "page", "values", "ranker", "fallback");

  // A value has 6 bytes at least in the body, and takes 16 in arrays that double, or a String.
  private static final long BYTES_A_BYTE = 8;

  private final Field body = new Field("", Reply.object());
  private Sent candidates;

  private RankRequest() {}

  static Query read(Body sent, ServingState state, Instant now) throws IOException {
    sent.memory().take(BYTES_A_BYTE * sent.bytes().size());
    byte[] json = sent.bytes().toByteArray();
    return JsonBody.read(json, parser -> new RankRequest().readFields(parser, json, state, sent))
        .query(state, now);
  }

  private RankRequest readFields(JsonParser parser, byte[] json, ServingState state, Body sent)
      throws IOException {
    if (parser.nextToken() != JsonToken.START_OBJECT) {
      throw JsonBody.bad(parser, "expected a body like {\"candidates\": [{\"listing\": ID}]}");
    }
    var fields = (ObjectNode) body.node();
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      parser.nextToken();
      put(fields, key, null, parser);
      body.allow(FIELDS);
      if (key.equals("candidates")) {
        candidates = CandidatesReader.read(parser, json, state, sent.memory());
      } else {
        fields.set(key, key.equals("context") ? context(parser) : JsonBody.scalar(parser));
      }
    }
    if (candidates == null) {
      throw body.get("candidates").bad("absent; expected a list, best first");
    }
    return this;
  }

  private Query query(ServingState state, Instant now) throws Refusal {
    var fields = new QueryFields(body, state.settings());
    var values = new RequestValues(now);
    fields.addContext(values, CandidatesReader.RESERVED::contains);
    Purpose purpose = fields.purpose(Ranker.ENGINE);
    if (fields.flag("fallback", false)) {
      body.get("fallback").expect(purpose == Purpose.GUEST, "no ranker beside it");
      purpose = Purpose.FALLBACK;
    }
    return new Query(fields.id(), fields.guest(), now, values, candidates,
        fields.count("page", QueryFields.MAX_PAGE, 1),
        fields.count("page_size", MAX_PAGE_SIZE, state.settings().pageSize()),
        purpose, fields.flag("values", false));
  }

  private static JsonNode context(JsonParser parser) throws IOException {
    if (parser.currentToken() != JsonToken.START_OBJECT) {
      return JsonBody.scalar(parser);
    }
    ObjectNode context = Reply.object();
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      if (context.size() == QueryFields.MAX_CONTEXT) {
        throw Refusal.tooLarge("context: more than the limit of " + QueryFields.MAX_CONTEXT);
      }
      put(context, key, parser.nextToken() == JsonToken.START_ARRAY
          ? TextNode.valueOf(JsonBody.list(parser)) : JsonBody.scalar(parser), parser);
    }
    return context;
  }

  private static void put(ObjectNode object, String key, JsonNode value, JsonParser parser)
      throws Refusal {
    if (object.replace(key, value) != null) {
      throw JsonBody.bad(parser, JsonBody.REPEATED);
    }
  }
}
