package rankloop.server.search;

import java.util.Locale;

/** One of an experiment's two rankers, or the base ranker that the holdback stays on. */
enum Arm {
  LIVE, CHALLENGER, HOLDBACK;

  /** Returns the name that the logs use. */
  String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
