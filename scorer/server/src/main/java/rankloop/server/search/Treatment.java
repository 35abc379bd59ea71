package rankloop.server.search;

import java.util.Locale;

/**
 * How a page came to have its order.
 *
 * @param experiment the id of the experiment that the search counts in, or null
 * @param arm null outside an A/B experiment and the holdback
 * @param holdback the holdback's id while there is one, on either side of it, or else null
 */
record Treatment(Ranker ranker, Order order, String experiment, Arm arm, String holdback) {

  /** What is done to the ranker's own order. */
  enum Order { RANKED, RANDOMISED, EXPLORED, INTERLEAVED, FALLBACK }

  boolean randomised() {
    return order == Order.RANDOMISED;
  }

  /** One of an experiment's two rankers, or the base ranker that the holdback stays on. */
  enum Arm {
    LIVE, CHALLENGER, HOLDBACK;

    /** Returns the name that the logs use. */
    String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
