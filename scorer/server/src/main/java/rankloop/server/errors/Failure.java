package rankloop.server.errors;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;

/** Ends a command with one line on standard error and an exit status. */
public final class Failure extends Exception {
  public static final int OTHER = 1;
  public static final int WRONG_CALL = 2;
  public static final int REFUSED = 3;

  private static final long serialVersionUID = 1;
  private static final int MAX_LINE = 500;

  private final int status;

  public Failure(int status, String message) {
    super(oneLine(message));
    this.status = status;
  }

  public int status() {
    return status;
  }

  /** Says in one line what went wrong. Some of the JDK's messages hold nothing but a path. */
  public static String describe(Throwable cause) {
    if (cause instanceof NoSuchFileException) {
      return oneLine(cause.getMessage() + " does not exist");
    }
    if (cause instanceof AccessDeniedException) {
      return oneLine("no permission for " + cause.getMessage());
    }
    if (cause instanceof FileAlreadyExistsException) {
      return oneLine(cause.getMessage() + " is in the way");
    }
    boolean plain = cause.getMessage() != null && !(cause instanceof Error);
    return oneLine(plain ? cause.getMessage() : cause.toString());
  }

  /** Messages quote names from files, which must not be able to forge or flood a log line. */
  private static String oneLine(String text) {
    String cut = text.length() > MAX_LINE ? text.substring(0, MAX_LINE) + "..." : text;
    return cut.replaceAll("\\p{Cc}+", " ");
  }
}
