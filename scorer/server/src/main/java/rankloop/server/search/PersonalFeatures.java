package rankloop.server.search;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Candidates;
import rankloop.server.candidates.Retrieved;
import rankloop.server.candidates.Values;
import rankloop.server.coview.Direction;
import rankloop.server.coview.ModelSignals;
import rankloop.server.coview.Vectors;
import rankloop.server.errors.Refusal;
import rankloop.server.guesthistory.Affinity;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Column;
import rankloop.server.listings.Listings;
import rankloop.server.listings.SearchSettings;

/** The features that come from a guest's history, for one ranker. Immutable. */
public final class PersonalFeatures {
  private final Listings listings;
  private final Vectors vectors;
  private final byte[][] vectorOfRow;
  private final ValueReader reader;
  private final Map<String, Affinity> affinities = new LinkedHashMap<>();

  /** A listing, and the cosine between its vector and another's. */
  public record Neighbour(String listing, float similarity) {}

  /**
   * The settings' affinities are worked out too, so that they are logged for the next model.
   *
   * @param listings may be null
   */
  PersonalFeatures(ModelSignals signals, Listings listings, SearchSettings settings) {
    this.listings = listings;
    vectors = signals.vectors();
    vectorOfRow = new byte[vectors == null || listings == null ? 0 : listings.size()][];
    Arrays.setAll(vectorOfRow, row -> vectors.of(listings.id(row),
        name -> listings.column(name).map(column -> column.text(row)).orElse(null),
        name -> listings.column(name).filter(Column::holdsNumbers)
            .map(column -> column.number(row)).orElse(Double.NaN)));
    reader = settings.logReader();
    Stream.concat(settings.affinities().stream(), signals.affinities().stream())
        .forEach(affinity -> affinities.put(affinity.key(), affinity));
  }

  /** Returns the keys of the features that {@link #of} gives. */
  Set<String> keys() {
    Set<String> keys = new HashSet<>(affinities.keySet());
    if (vectors != null) {
      keys.addAll(List.of(ModelSignals.CLICKED, ModelSignals.SKIPPED));
    }
    return keys;
  }

  Collection<Affinity> affinities() {
    return affinities.values();
  }

  /** Returns each feature as a function of a candidate's index. NaN is missing. */
  Map<String, IntToDoubleFunction> of(Query query, GuestHistory history, Gaps gaps) {
    Candidates candidates = query.candidates();
    Map<String, IntToDoubleFunction> features = new LinkedHashMap<>();
    if (vectors != null) {
      IntFunction<byte[]> vectorOf = vectorsOf(candidates);
      features.put(ModelSignals.CLICKED, similarity(history.clicked(), vectorOf));
      features.put(ModelSignals.SKIPPED, similarity(history.skipped(), vectorOf));
    }
    affinities.forEach((key, affinity) -> {
      String column = affinity.kind() == Affinity.Kind.ID ? Query.LISTING : affinity.column();
      features.put(key, affinity.of(
          history, query.texts(column, gaps), listing -> stored(listing, column), reader));
    });
    return features;
  }

  /** Returns the listings of the same city whose vectors are closest to this one's. */
  public List<Neighbour> neighbours(String listing, int count) throws Refusal {
    if (vectors == null) {
      throw Refusal.notFound("the live model has no co-view vectors");
    }
    int row = listings.rowOf(listing);
    if (row == -1) {
      throw Refusal.notFound("snapshot " + listings.version() + " has no such listing");
    }
    if (vectorOfRow[row] == null) {
      return List.of();
    }
    Direction direction = Direction.of(vectorOfRow[row]);
    return listings.inCityOf(row).filter(other -> other != row)
        .mapToObj(other -> new Neighbour(listings.id(other), direction.cosine(vectorOfRow[other])))
        .filter(neighbour -> !Float.isNaN(neighbour.similarity()))
        .sorted(Comparator.comparing(Neighbour::similarity).reversed()
            .thenComparing(Neighbour::listing))
        .limit(count)
        .toList();
  }

  private IntFunction<byte[]> vectorsOf(Candidates candidates) {
    if (candidates instanceof Retrieved) {
      return at -> vectorOfRow[candidates.row(at)];
    }
    byte[][] sent = new byte[candidates.size()][];
    Arrays.setAll(sent, at -> vectors.of(candidates.id(at),
        key -> text(candidates.values(key), at),
        key -> ValueReader.JSON.number(text(candidates.values(key), at)).orElse(Double.NaN)));
    return at -> sent[at];
  }

  private IntToDoubleFunction similarity(List<String> history, IntFunction<byte[]> vectorOf) {
    Direction direction = vectors.toward(history);
    return at -> direction.cosine(vectorOf.apply(at));
  }

  private String stored(String listing, String column) {
    int row = listings == null ? -1 : listings.rowOf(listing);
    return row == -1 ? null : listings.column(column).map(own -> own.text(row)).orElse(null);
  }

  private static String text(Values values, int at) {
    return values != null && values.has(at) ? values.text(at) : null;
  }
}
