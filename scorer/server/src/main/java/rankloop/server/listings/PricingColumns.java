package rankloop.server.listings;

/**
 * The numeric columns of a snapshot that Smart Pricing reads.
 *
 * @param min null, like {@code max}, if no listing has such a bound
 */
public record PricingColumns(Column price, Column optIn, Column min, Column max, int maxAgeDays) {}
