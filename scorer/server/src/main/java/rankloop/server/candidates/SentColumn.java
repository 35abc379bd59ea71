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

  private final SerializedString name;
  // In rising order.
  private int[] candidates = new int[FIRST_CAPACITY];
  // NaN where the value is among the others.
  private double[] numbers = new double[FIRST_CAPACITY];
  private Object[] others = {};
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
    if (others.length < size) {
      others = Arrays.copyOf(others, numbers.length);
    }
    others[size - 1] = value;
    return true;
  }

  /** Tells whether each of the first {@code count} candidates has a value. */
  boolean covers(int count) {
    return count > 0 && count <= size && candidates[count - 1] == count - 1;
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
      json.writeNumber(numbers[at]);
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

  private int placeOf(int candidate) {
    return candidate < size && candidates[candidate] == candidate
        ? candidate : Arrays.binarySearch(candidates, 0, size, candidate);
  }

  private static boolean isWhole(double number) {
    return number == Math.rint(number) && Math.abs(number) < EXACT;
  }
}
