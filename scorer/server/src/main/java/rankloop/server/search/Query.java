package rankloop.server.search;

import java.time.Instant;
import rankloop.server.listings.Criteria;
import rankloop.server.prices.Quote;

/**
 * One search, checked against a snapshot.
 *
 * @param id it seeds all that is left to chance, so that a retry gives the same page
 * @param guest empty if the guest is not known
 * @param page from 1
 * @param preview the ranker to preview, or null for a real search
 * @param withValues whether the reply holds the listings' values
 */
public record Query(String id, String guest, Instant time, Criteria criteria, RequestValues values,
    Quote quote, int page, Preview preview, boolean withValues) {

  /** A ranker that can be asked for by name. */
  public enum Preview { FORMULA, LIVE }
}
