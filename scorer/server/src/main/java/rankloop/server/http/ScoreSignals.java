package rankloop.server.http;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Sent;
import rankloop.server.candidates.SentColumn;
import rankloop.server.coview.ModelSignals;
import rankloop.server.errors.Refusal;
import rankloop.server.guesthistory.GuestHistories;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Column;
import rankloop.server.search.Computed;
import rankloop.server.search.Gaps;
import rankloop.server.search.Query;
import rankloop.server.search.RequestValues;
import rankloop.server.search.ServingState;

/** Adds the features from behaviour to the rows of {@code POST /score} that do not have them. */
final class ScoreSignals {
  // Such a body is held as a tree, which takes several times its size.
  static final int MAX_BYTES = 4 << 20;
  static final int MAX_LISTINGS = 100;

  private final ServingState state;
  private final ModelSignals signals;
  private final Field body;
  private final List<Field> rows;
  private final Map<String, SentColumn> columns = new HashMap<>();

  private ScoreSignals(ServingState state, Field body) throws Refusal {
    this.state = state;
    signals = ModelSignals.of(state.model());
    this.body = body;
    rows = body.get("rows").items(ScoreRequest.MAX_ROWS);
    Set<String> read = signals.columns();
    for (int at = 0; at < rows.size(); at++) {
      rows.get(at).expect(rows.get(at).node().isObject(), "an object");
      for (Map.Entry<String, JsonNode> value : rows.get(at).node().properties()) {
        String key = Column.key(value.getKey());
        if (read.contains(key)) {
          columns.computeIfAbsent(key, SentColumn::new).addOther(at, text(key, value.getValue()));
        }
      }
    }
  }

  /** The gaps are told the columns that these features need, and that no row has. */
  static Body addTo(Body sent, ServingState state, GuestHistories histories, Instant now, Gaps gaps)
      throws IOException {
    ModelSignals signals = ModelSignals.of(state.model());
    boolean needed = signals.vectors() != null || !signals.rates().isEmpty();
    if (!needed && (signals.affinities().isEmpty() || sent.bytes().size() > MAX_BYTES)) {
      return sent;
    }
    Body.checkSize(sent.bytes().size(), MAX_BYTES);
    var request = new ScoreSignals(state, sent.tree());
    request.fill(histories, now, gaps);
    return new Body(ByteString.copyFromUtf8(request.body.node().toString()), sent.memory());
  }

  private void fill(GuestHistories histories, Instant now, Gaps gaps) throws Refusal {
    String named = body.get("guest").given() ? body.get("guest").optionalId()
        : first(signals.guestNames(), 0);
    String guest = Objects.requireNonNullElse(state.settings().logReader().key(named), "");
    GuestHistory history = history(histories, guest, now);
    var query = new Query("", guest, now, new RequestValues(now), candidates(gaps), 1, 1,
        Query.Purpose.PREVIEW_LIVE, false);
    Computed computed = state.liveOrFormula().computed(query, history, state.rates(), gaps);
    for (int at = 0; at < rows.size(); at++) {
      var row = (ObjectNode) rows.get(at).node();
      Map<String, JsonNode> added = computed.of(at);
      if (body.get("history").given() && signals.vectors() != null) {
        row.remove(List.of(ModelSignals.CLICKED, ModelSignals.SKIPPED));
      }
      row.fieldNames().forEachRemaining(name -> added.remove(Column.key(name)));
      row.setAll(added);
    }
  }

  /** Returns null if the caller has told neither the history nor whose it is. */
  private GuestHistory history(GuestHistories histories, String guest, Instant now) throws Refusal {
    Field sent = body.get("history");
    GuestHistory kept = guest.isEmpty() || signals.history() == null ? null
        : histories.before("", guest, now, state.history());
    if (!sent.given()) {
      return kept;
    }
    sent.allow(List.of("clicked", "skipped"));
    return new GuestHistory(ids(sent.get("clicked")), ids(sent.get("skipped")),
        kept == null ? Map.of() : kept.values());
  }

  private Sent candidates(Gaps gaps) throws Refusal {
    List<Sent.Listed> listed = new ArrayList<>();
    String name = signals.listingNames().stream().findFirst().orElse(Query.LISTING);
    for (int at = 0; at < rows.size(); at++) {
      String id = first(signals.listingNames(), at);
      rows.get(at).expect(id != null || signals.vectors() == null || !body.get("history").given(),
          "the listing's id as \"" + name + "\"");
      if (id == null && signals.rateColumns().contains(Query.LISTING)) {
        gaps.absent().add(name);
      }
      String key = state.settings().logReader().key(id);
      listed.add(new Sent.Listed(Objects.requireNonNullElse(id, ""), key, at, null));
    }
    return new Sent(listed, columns, null);
  }

  /** Returns a row's value under the first of these names that it has, or null. */
  private String first(List<String> names, int row) {
    return names.stream().map(columns::get).filter(column -> column != null && column.has(row))
        .map(column -> column.text(row)).filter(Objects::nonNull).findFirst().orElse(null);
  }

  /** Returns a value as a log would have it, which has no decimal comma. */
  private String text(String key, JsonNode value) {
    if (value.isArray()) {
      return ValueReader.text(value.valueStream().map(item -> text("", item)).toList());
    }
    Scorer scorer = state.model();
    int feature = scorer.indexOf(key);
    if (value.isTextual() && value.asText().contains(",") && feature != -1
        && scorer.isNumeric(feature)) {
      return ValueReader.text(scorer.number(value.asText()).orElse(Double.NaN));
    }
    return value.isNull() ? null
        : value.isNumber() ? ValueReader.text(value.numberValue()) : value.asText();
  }

  private static List<String> ids(Field list) throws Refusal {
    List<String> ids = new ArrayList<>();
    for (Field id : list.given() ? list.items(MAX_LISTINGS) : List.<Field>of()) {
      ids.add(id.optionalId());
    }
    return ids;
  }
}
