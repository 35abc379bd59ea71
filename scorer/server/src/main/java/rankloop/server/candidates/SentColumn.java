package rankloop.server.candidates;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.IOException;
import java.math.BigInteger;
import java.util.Arrays;
import rankloop.scorer.values.ValueReader;

/** The values that a caller sent under one name. It takes room only for those that were sent. */
public final class SentColumn implements Values {
  /** Up to here, a double holds every whole number. */
  public static final double EXACT = 0x1p53;

  private static final int FIRST_CAPACITY = 256;
  private static final long MILLION = 1_000_000;
  private static final int MOST_CHARACTERS = 18;

  private final SerializedString name;
  // In rising order.
  private int[] candidates = new int[FIRST_CAPACITY];
  // NaN where the value is among the others.
  private double[] numbers = new double[FIRST_CAPACITY];
  private Object[] others = new Object[FIRST_CAPACITY];
  private int size;

  public SentColumn(String name) {
    this.name = new SerializedString(name);
  }

  public SerializedString name() {
    return name;
  }

  /** Adds the next candidate's number. Returns false if that candidate has a value already. */
  public boolean add(int candidate, double number) {
    if (size > 0 && candidates[size - 1] == candidate) {
      return false;
    }
    if (size == candidates.length) {
      candidates = Arrays.copyOf(candidates, 2 * size);
      numbers = Arrays.copyOf(numbers, 2 * size);
      others = Arrays.copyOf(others, 2 * size);
    }
    candidates[size] = candidate;
    numbers[size++] = number;
    return true;
  }

  /** Likewise for a String, a Boolean, null, or a BigInteger that a double would round. */
  public boolean addOther(int candidate, Object value) {
    if (!add(candidate, Double.NaN)) {
      return false;
    }
    others[size - 1] = value;
    return true;
  }

  @Override
  public boolean has(int candidate) {
    return placeOf(candidate) >= 0;
  }

  @Override
  public double number(int candidate) {
    return numbers[placeOf(candidate)];
  }

  @Override
  public String text(int candidate) {
    int at = placeOf(candidate);
    if (!Double.isNaN(numbers[at])) {
      return isWhole(numbers[at])
          ? Long.toString((long) numbers[at]) : ValueReader.text(numbers[at]);
    }
    return others[at] == null ? null : others[at].toString();
  }

  void write(JsonGenerator json, int candidate) throws IOException {
    int at = placeOf(candidate);
    json.writeFieldName(name);
    if (isWhole(numbers[at])) {
      json.writeNumber((long) numbers[at]);
    } else if (!Double.isNaN(numbers[at])) {
      writeFraction(json, numbers[at]);
    } else if (others[at] instanceof String text) {
      // Encoding it here turns half a surrogate pair, which no reader of the log takes, into "?".
      byte[] bytes = text.getBytes(UTF_8);
      json.writeUTF8String(bytes, 0, bytes.length);
    } else if (others[at] instanceof BigInteger whole) {
      json.writeNumber(whole);
    } else if (others[at] instanceof Boolean flag) {
      json.writeBoolean(flag);
    } else {
      json.writeNull();
    }
  }

  /** Most numbers have few decimals, and plain division finds those several times as fast. */
  private static void writeFraction(JsonGenerator json, double number) throws IOException {
    double size = Math.abs(number);
    long rest = Math.round(size * MILLION);
    if (size >= 1e9 || rest / (double) MILLION != size) {
      json.writeNumber(number);
      return;
    }
    int decimals = 6;
    for (; rest % 10 == 0; rest /= 10) {
      decimals--;
    }
    char[] text = new char[MOST_CHARACTERS];
    int start = text.length;
    for (; rest > 0 || decimals >= 0; rest /= 10) {
      text[--start] = (char) ('0' + rest % 10);
      if (--decimals == 0) {
        text[--start] = '.';
      }
    }
    if (number < 0) {
      text[--start] = '-';
    }
    json.writeNumber(text, start, text.length - start);
  }

  private int placeOf(int candidate) {
    return candidate < size && candidates[candidate] == candidate
        ? candidate : Arrays.binarySearch(candidates, 0, size, candidate);
  }

  private static boolean isWhole(double number) {
    return number == Math.rint(number) && Math.abs(number) < EXACT;
  }
}
