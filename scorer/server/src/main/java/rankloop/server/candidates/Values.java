package rankloop.server.candidates;

/** One column's values for a search's candidates, by their index. */
public interface Values {
  /** Tells whether the candidate has the column, be its value missing. If not, ask nothing more. */
  boolean has(int candidate);

  /** Returns the value if it is a number as it stands, and NaN if it is text or missing. */
  double number(int candidate);

  /** Returns the value as a reader of the log will spell it, or null if it is missing. */
  String text(int candidate);
}
