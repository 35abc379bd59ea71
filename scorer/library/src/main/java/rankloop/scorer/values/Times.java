package rankloop.scorer.values;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads ISO 8601, and counts since 1970. Python reads these spellings alike, and more. */
final class Times {
  private static final Pattern ISO = Pattern.compile("(\\d{4}-\\d\\d-\\d\\d)"
      + "(?:[T ]([01]\\d|2[0-3]):([0-5]\\d)(?::([0-5]\\d)(?:\\.\\d{1,9})?"
      + "(Z|[+-]\\d\\d(?::?\\d\\d)?)?)?)?");
  private static final Pattern COUNT = Pattern.compile("\\d{9,19}(?:\\.\\d{1,9})?");
  private static final long DAY = 86_400;
  private static final long FIRST = LocalDate.of(1990, 1, 1).toEpochDay() * DAY;
  private static final long END = LocalDate.of(2201, 1, 1).toEpochDay() * DAY;

  private Times() {}

  /** Returns the second in UTC, NaN for one that training takes as missing, or else infinity. */
  static double read(String bare) {
    Matcher iso = ISO.matcher(bare);
    double seconds;
    try {
      seconds = iso.matches() ? ofIso(iso) : COUNT.matcher(bare).matches()
          ? ofCount(Double.parseDouble(bare)) : Double.POSITIVE_INFINITY;
    } catch (DateTimeException e) {
      return Double.POSITIVE_INFINITY;
    }
    return Double.isInfinite(seconds) || seconds >= FIRST && seconds < END ? seconds : Double.NaN;
  }

  private static long ofIso(Matcher iso) {
    return LocalDate.parse(iso.group(1)).atTime(whole(iso, 2), whole(iso, 3), whole(iso, 4))
        .toEpochSecond(iso.group(5) == null ? ZoneOffset.UTC : ZoneOffset.of(iso.group(5)));
  }

  /** From 1990 to 2200, seconds never look like thousandths, millionths or billionths. */
  private static double ofCount(double count) {
    double unit = 1;
    while (count / unit > END) {
      unit *= 1000;
    }
    return Math.floor(count / unit);
  }

  private static int whole(Matcher iso, int group) {
    return iso.group(group) == null ? 0 : Integer.parseInt(iso.group(group));
  }
}
