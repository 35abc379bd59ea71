package rankloop.scorer;

/** Where a value comes from, and so how often the work on it is done. */
enum Origin {
  /** The listing alone: once, when a catalog is made. */
  LISTING,
  /** The search alone: once a request. */
  SEARCH,
  /** Anything else: once for each candidate of each request. */
  ROW;

  /** Returns the origin of a value that is worked out from one of this origin and another. */
  Origin with(Origin other) {
    return this == other ? this : ROW;
  }
}
