package rankloop.scorer;

import java.util.Locale;

/** A model file that must not be served. The message says what is wrong with it. */
public final class InvalidModelException extends Exception {
  private static final long serialVersionUID = 1;

  /** Makes one whose message is the given cause, in words. */
  public InvalidModelException(String message) {
    super(message);
  }

  static void require(boolean holds, String format, Object... arguments)
      throws InvalidModelException {
    if (!holds) {
      throw new InvalidModelException(String.format(Locale.ROOT, format, arguments));
    }
  }
}
