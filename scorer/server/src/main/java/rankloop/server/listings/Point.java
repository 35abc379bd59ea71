package rankloop.server.listings;

/** A place, in degrees. */
public record Point(double latitude, double longitude) {}
