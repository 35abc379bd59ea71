package rankloop.server.listings;

import static rankloop.server.listings.Packing.require;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Signals;
import rankloop.proto.Snapshot;
import rankloop.scorer.values.DecimalMark;
import rankloop.scorer.values.ValueReader;
import rankloop.server.guesthistory.Affinity;

/**
 * The part of the config that {@code /search} and {@code /rank} go by. A snapshot carries the copy
 * that it was published with, and that counts. A host with no snapshot reads its own config.
 *
 * @param history null unless guests' history is to be kept and logged
 * @param requestNumbers the keys that the config calls numeric, whichever model is live
 * @param reader reads the marketplace's own texts, which may have decimal commas
 * @param logReader reads as training will read what is logged, which has decimal points
 */
public record SearchSettings(int pageSize, double randomisedShare, double exploreShare,
    HistoryBounds history, List<Affinity> affinities, Set<String> requestNumbers,
    ValueReader reader, ValueReader logReader) {

  /** Checks and takes the settings in a snapshot, which need hold nothing else. */
  public static SearchSettings of(Snapshot stored) throws IOException {
    require(stored.getPageSize() > 0, "the page size is not above 0");
    require(isShare(stored.getRandomisedShare()), "the randomised share is not 0 to 1");
    require(isShare(stored.getExploreShare()), "the explore share is not 0 to 1");
    Signals signals = stored.getSignals();
    List<String> missing = stored.getMissingSpellingsList();
    return new SearchSettings(
        stored.getPageSize(), stored.getRandomisedShare(), stored.getExploreShare(),
        stored.hasSignals() ? Packing.checked(signals).getHistory() : null,
        Affinity.allOf(signals), Set.copyOf(stored.getRequestNumbersList()),
        new ValueReader(missing, DecimalMark.of(stored.getDecimalMarks())),
        new ValueReader(missing, DecimalMark.POINT));
  }

  private static boolean isShare(double share) {
    return share >= 0 && share <= 1;
  }
}
