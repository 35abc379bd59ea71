package rankloop.server.search;

import java.util.Locale;

/** One of an experiment's two rankers. */
enum Arm {
  LIVE, CHALLENGER;

  /** Returns the name that the logs use. */
  String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
