package rankloop.server.listings;

/** A map, in degrees. It crosses the antimeridian if its west is greater than its east. */
public record Bounds(double north, double south, double east, double west) {

  /** Tells whether a point lies on the map, whose edges belong to it. */
  public boolean contains(double latitude, double longitude) {
    return latitude >= south && latitude <= north
        && (spans(longitude) || Math.abs(longitude) == 180 && spans(-longitude));
  }

  public Point centre() {
    double longitude = west + width() / 2;
    return new Point((north + south) / 2, longitude > 180 ? longitude - 360 : longitude);
  }

  double width() {
    return west <= east ? east - west : east - west + 360;
  }

  private boolean spans(double longitude) {
    return west <= east
        ? longitude >= west && longitude <= east
        : longitude >= west || longitude <= east;
  }
}
