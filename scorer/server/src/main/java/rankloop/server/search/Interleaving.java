package rankloop.server.search;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import rankloop.server.search.Treatment.Arm;

/**
 * Interleaving by competitive pairs. In each round, each ranker names its best result that is not
 * yet placed. If they agree, it is placed for neither team, since a click on it would tell nothing.
 * If not, both are placed, and a coin says which comes first.
 */
final class Interleaving {
  private Interleaving() {}

  /** Merges two rankers' lists, of one length, into a third of that length. */
  static List<Result> merge(List<Result> live, List<Result> challenger, BooleanSupplier coin) {
    List<Result> merged = new ArrayList<>();
    Set<Integer> placed = new HashSet<>();
    Iterator<Result> lives = live.iterator();
    Iterator<Result> challengers = challenger.iterator();
    while (merged.size() < live.size()) {
      Result ofLive = next(lives, placed).pickedBy(Arm.LIVE);
      Result ofChallenger = next(challengers, placed).pickedBy(Arm.CHALLENGER);
      placed.add(ofLive.candidate());
      if (placed.add(ofChallenger.candidate())) {
        merged.addAll(
            coin.getAsBoolean() ? List.of(ofLive, ofChallenger) : List.of(ofChallenger, ofLive));
      } else {
        merged.add(ofLive.pickedBy(null));
      }
    }
    return merged.subList(0, live.size());
  }

  private static Result next(Iterator<Result> ranked, Set<Integer> placed) {
    Result next = ranked.next();
    while (placed.contains(next.candidate())) {
      next = ranked.next();
    }
    return next;
  }
}
