package rankloop.server.listings;

import java.time.LocalDate;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * What a listing must meet to be a candidate.
 *
 * @param city null if only the bounds count
 * @param bounds null if only the city counts
 * @param filters tests of a listing's row
 */
public record Criteria(String city, Bounds bounds, LocalDate checkIn, LocalDate checkOut,
    int guests, List<IntPredicate> filters) {}
