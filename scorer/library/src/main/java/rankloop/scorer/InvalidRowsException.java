package rankloop.scorer;

/** Values that cannot be scored. The message names the field, as in {@code rows[3].price}. */
public final class InvalidRowsException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** Makes one whose message names the field and what was expected of it. */
  public InvalidRowsException(String message) {
    super(message);
  }
}
