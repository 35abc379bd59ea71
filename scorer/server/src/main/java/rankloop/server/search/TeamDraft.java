package rankloop.server.search;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Team-draft interleaving: in each round a coin says who picks first, and then the other does. */
final class TeamDraft {
  private TeamDraft() {}

  /** Merges two rankers' lists, of one length, into a third of that length. */
  static List<Result> merge(List<Result> live, List<Result> challenger, BooleanSupplier coin) {
    List<Result> merged = new ArrayList<>();
    Set<Integer> taken = new HashSet<>();
    Iterator<Result> lives = live.iterator();
    Iterator<Result> challengers = challenger.iterator();
    boolean liveToPick = false;
    while (merged.size() < live.size()) {
      liveToPick = merged.size() % 2 == 0 ? coin.getAsBoolean() : !liveToPick;
      Result pick;
      do {
        pick = (liveToPick ? lives : challengers).next();
      } while (!taken.add(pick.row()));
      merged.add(pick.pickedBy(liveToPick ? Arm.LIVE : Arm.CHALLENGER));
    }
    return merged;
  }
}
