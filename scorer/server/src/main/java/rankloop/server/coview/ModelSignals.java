package rankloop.server.coview;

import com.google.common.collect.MapMaker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Rate;
import rankloop.proto.Signals;
import rankloop.scorer.Scorer;
import rankloop.server.guesthistory.Affinity;
import rankloop.server.listings.Packing;

/**
 * What a model's own file says of the features from behaviour. Its vectors and the definitions of
 * its rates come from nowhere else, so no swap, rollback or experiment can give a model another's.
 *
 * @param history null if the model does not use it
 * @param vectors null if it has none
 * @param listingNames what the listing's id may be called in a row to score; likewise the guest's
 * @param columns all that these features can read of such a row
 */
public record ModelSignals(HistoryBounds history, List<Affinity> affinities, Vectors vectors,
    List<Rate> rates, List<String> listingNames, List<String> guestNames, Set<String> columns) {
  public static final String CLICKED = "coview.clicked";
  public static final String SKIPPED = "coview.skipped";

  public static final ModelSignals NONE =
      new ModelSignals(null, List.of(), null, List.of(), List.of(), List.of(), Set.of());
  private static final Map<Scorer, ModelSignals> KNOWN = new MapMaker().weakKeys().makeMap();

  /** Reads them on the first call for a model, which is when it is loaded. */
  public static ModelSignals of(Scorer model) {
    return KNOWN.computeIfAbsent(model, key -> read(key.signals()));
  }

  /** Returns the columns that the rates are keyed and grouped by. */
  public List<String> rateColumns() {
    return columnsOf(rates);
  }

  private static ModelSignals read(byte[] bytes) {
    try {
      return bytes.length == 0 ? NONE : from(Packing.checked(Signals.parseFrom(bytes)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static ModelSignals from(Signals file) throws IOException {
    var vectors = file.getVectors();
    // An older file has the name of the listing's id only with its vectors.
    List<String> listing = file.getListingCount() == 0 && file.hasVectors()
        ? List.of(vectors.getListing()) : file.getListingList();
    Set<String> columns = Stream.of(listing, file.getGuestList(), file.getAffinitiesList(),
            file.getSkipAffinitiesList(), columnsOf(file.getRatesList()), vectors.getAlikeList(),
            List.of(vectors.getLatitude(), vectors.getLongitude()))
        .flatMap(List::stream).collect(Collectors.toSet());
    return new ModelSignals(file.hasHistory() ? file.getHistory() : null, Affinity.allOf(file),
        file.hasVectors() ? new Vectors(vectors) : null, file.getRatesList(), listing,
        file.getGuestList(), columns);
  }

  private static List<String> columnsOf(List<Rate> rates) {
    return rates.stream()
        .flatMap(rate -> Stream.concat(rate.getByList().stream(), rate.getGroupList().stream()))
        .toList();
  }
}
