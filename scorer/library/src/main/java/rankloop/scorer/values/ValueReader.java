package rankloop.scorer.values;

import java.math.BigDecimal;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one raw text means: a key, a number, a list's items, or "missing". Immutable.
 *
 * <p>Python's {@code rankloop_core.values.spelling} does the same for training, and both are tested
 * against the cases in tests/values.json.
 */
public final class ValueReader {
  // How Hive, Snowflake, SQL clients, Spark, pandas, NumPy and spreadsheets write a missing value.
  // "NA" and "None" are missing among numbers only, since they can be a country or a category.
  private static final List<String> MISSING =
      List.of("", "\\N", "\\\\N", "NULL", "null", "NaN", "nan", "<NA>", "NaT", "#N/A");
  private static final Pattern MISSING_NUMBER = Pattern.compile("(?i)nan|null|none|na");
  private static final Pattern DECIMAL_COMMA = Pattern.compile("-?[0-9]++,[0-9]++");
  private static final Pattern ROUNDED_ID =
      Pattern.compile("-?[0-9](?:\\.[0-9]++[eE]\\+?|(?:,[0-9]++)?[eE]\\+)[0-9]++");
  private static final double FIRST_ROUNDED = 1e15;

  /** Reads as training reads a host's log, but for the config's own spellings of "missing". */
  public static final ValueReader JSON = new ValueReader(List.of(), DecimalMark.POINT);

  private final Set<String> missing;
  private final double[] sentinels;
  private final DecimalMark mark;

  /** Takes further texts that mean "missing". One that is a decimal number is also a sentinel. */
  public ValueReader(Collection<String> missingSpellings, DecimalMark mark) {
    this.mark = mark;
    missing = Stream.concat(MISSING.stream(), missingSpellings.stream().map(Keys::bare))
        .collect(Collectors.toSet());
    sentinels = missing.stream()
        .filter(Decimals.PLAIN.asMatchPredicate())
        .mapToDouble(text -> (float) Double.parseDouble(text))
        .toArray();
  }

  /** Tells whether any number besides NaN means "missing". */
  public boolean hasSentinels() {
    return sentinels.length > 0;
  }

  /** Turns the numbers that mean "missing" into NaN. */
  public void blankSentinels(float[] numbers, int start, int count) {
    for (double sentinel : sentinels) {
      for (int at = start; at < start + count; at++) {
        numbers[at] = numbers[at] == sentinel ? Float.NaN : numbers[at];
      }
    }
  }

  /** Returns whether a raw number is NaN, or one that the logs write for "missing". */
  public boolean isMissing(float number) {
    for (double sentinel : sentinels) {
      if (number == sentinel) {
        return true;
      }
    }
    return Float.isNaN(number);
  }

  /** Returns the one spelling of an id or a category, or null for a missing value. */
  public String key(String text) {
    String bare = bare(text);
    boolean comma =
        mark == DecimalMark.COMMA && bare.contains(",") && DECIMAL_COMMA.matcher(bare).matches();
    String key = Keys.canonical(comma ? bare.replace(',', '.') : bare);
    return missing.contains(bare) || missing.contains(key) ? null : key;
  }

  /** Returns NaN for a missing value, and nothing for what is not surely one number. */
  public OptionalDouble number(String text) {
    String bare = bare(text);
    if (missing.contains(bare) || MISSING_NUMBER.matcher(bare).matches()) {
      return OptionalDouble.of(Double.NaN);
    }
    double number = Decimals.read(bare, mark);
    if (!Double.isFinite(number)) {
      Boolean truth = flag(bare.equals("0,0") || bare.equals("1,0") ? bare.substring(0, 1) : bare);
      if (truth == null) {
        return OptionalDouble.empty();
      }
      number = truth ? 1 : 0;
    }
    return OptionalDouble.of(isMissing((float) number) ? Double.NaN : number);
  }

  /** Returns a time's second since 1970, NaN if it is missing, and nothing if it is no time. */
  public OptionalDouble time(String text) {
    String bare = bare(text);
    double seconds = missing.contains(bare) ? Double.NaN : Times.read(bare);
    return Double.isInfinite(seconds) ? OptionalDouble.empty() : OptionalDouble.of(seconds);
  }

  /** Returns the keys of a list's items, or null for a missing list. */
  public List<String> items(String text) {
    String bare = bare(text);
    return missing.contains(bare) ? null : Lists.items(bare);
  }

  /** Returns the key of one item of a list, as the list has it or as a feature names it. */
  public static String itemKey(String text) {
    return Keys.canonical(Keys.strip(text, Keys.BLANKS + "'"));
  }

  /** Returns the key of an id that is known to be there, so that no spelling means "missing". */
  public static String id(String text) {
    return Keys.canonical(Keys.bare(text));
  }

  /** Tells whether a key is still in scientific notation, so that it may stand for many ids. */
  public static boolean isRoundedId(String key) {
    return (key.contains(".") || key.contains("+")) && ROUNDED_ID.matcher(key).matches();
  }

  /** Returns what a key says if it is taken as a flag, or null if it is none. */
  public static Boolean flag(String key) {
    return switch (key.toLowerCase(Locale.ROOT)) {
      case "true", "t", "yes", "y", "1" -> Boolean.TRUE;
      case "false", "f", "no", "n", "0" -> Boolean.FALSE;
      default -> null;
    };
  }

  /** Returns a collection as a log has it, which is as JSON. Nulls are left out. */
  public static String text(Collection<?> items) {
    return items.stream().map(item -> item instanceof Number number ? text(number) : item)
        .filter(Objects::nonNull)
        .map(item -> '"' + item.toString().replace("\\", "\\\\").replace("\"", "\\\"")
            .replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t") + '"')
        .collect(Collectors.joining(",", "[", "]"));
  }

  /**
   * Returns a number as a log would spell it, for {@link #key}, or null for NaN. Java itself prints
   * the double 10000000 as "1.0E7", and the decimal 1e5 as "1E+5".
   */
  public static String text(Number number) {
    double value = number.doubleValue();
    if (Double.isNaN(value)) {
      return null;
    }
    boolean respell = number instanceof BigDecimal decimal
        ? decimal.scale() < 0 && Math.abs(value) < FIRST_ROUNDED
        : (number instanceof Double || number instanceof Float) && Double.isFinite(value);
    return respell
        ? new BigDecimal(number.toString()).stripTrailingZeros().toPlainString()
        : number.toString();
  }

  private static String bare(String text) {
    return text == null ? "" : Keys.bare(text);
  }
}
