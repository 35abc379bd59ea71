package rankloop.scorer.trees;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import rankloop.proto.Membership;
import rankloop.proto.Threshold;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.features.Features;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Checks;

/**
 * What the trees' splits read, so that each is one test of a sign. Where a missing value must go
 * another way than its 0 would, that is a copy of the input in which it lies far to that side. For
 * a split by categories it is a bit, of which 32 share a word. They are added as trees are read.
 */
public final class SplitInputs {
  // Inputs are within an eighth of the largest float.
  private static final float BEYOND_INPUTS = Float.MAX_VALUE / 4;
  private static final float BEYOND_THRESHOLDS = Float.MAX_VALUE / 2;

  private final Features features;
  private final int firstCopy;
  // For each place that is tested, that of its missing flag or -1.
  private final Map<Integer, Integer> flags = new HashMap<>();
  private final List<Copy> copies = new ArrayList<>();
  private final Map<Copy, Integer> placeOfCopy = new HashMap<>();
  private final List<CategoryBits> categories = new ArrayList<>();
  private final Map<Integer, CategoryBits> bitsOfSlot = new HashMap<>();
  private final Map<Membership, Integer> bitOfTest = new HashMap<>();
  private final List<Integer> slotOfWord = new ArrayList<>();

  private record Copy(int place, int flag, float whenMissing) {}

  /** The copies take the places of a tile's input from {@code firstCopy} on. */
  SplitInputs(Features features, int firstCopy) {
    this.features = features;
    this.firstCopy = firstCopy;
  }

  /** Returns the places in the model's input that are tested. */
  public IntStream places() {
    return flags.keySet().stream().mapToInt(Integer::intValue);
  }

  /** Returns the slots of the categories that are tested. */
  public IntStream slots() {
    return bitsOfSlot.keySet().stream().mapToInt(Integer::intValue);
  }

  /** Returns the place after the last copy. */
  public int end() {
    return firstCopy + copies.size();
  }

  /** Returns how many words a row needs in {@link Tile#memberships}. */
  public int words() {
    return slotOfWord.size();
  }

  /** Returns the place in the model's input that lies here in a tile, or whose copy does. */
  int sourceAt(int inTile) {
    int place = inTile / Tile.at(1);
    return place < firstCopy ? place : copies.get(place - firstCopy).place;
  }

  /** Returns the slot of the category whose word lies here in a tile. */
  int slotAt(int inTile) {
    return slotOfWord.get(inTile / Tile.ROWS);
  }

  /** Returns a threshold that parts the inputs alike. Adding zero makes the two zeros one. */
  static float threshold(Threshold test) {
    return Math.max(-BEYOND_INPUTS, Math.min(BEYOND_INPUTS, test.getValue())) + 0f;
  }

  /** Returns the place that is to be compared with the threshold. */
  int placeOf(Threshold test, String name) throws InvalidModelException {
    int place = Checks.index(test.getInput(), features.width, name + ": a split's input");
    require(!Float.isNaN(test.getValue()), "%s: a threshold is not a number", name);
    int flag = flags.computeIfAbsent(place, features::flagOf);
    boolean zeroWhenMissing = flag == place + 1;
    if (flag == -1 || zeroWhenMissing && test.getMissingLeft() == 0 <= test.getValue()) {
      return place;
    }
    var wanted = new Copy(place, flag, (test.getMissingLeft() ? -1 : 1) * BEYOND_THRESHOLDS);
    return placeOfCopy.computeIfAbsent(wanted, copy -> {
      copies.add(copy);
      return end() - 1;
    });
  }

  /** Returns the number of a test's bit, counted from the sign of a row's first word. */
  int bitOf(Membership test, String name) throws InvalidModelException {
    if (!bitOfTest.containsKey(test)) {
      int slot = Checks.index(
          test.getFeature(), features.categorical.size(), name + ": a split's feature");
      if (!bitsOfSlot.containsKey(slot)) {
        bitsOfSlot.put(slot, new CategoryBits(slot, features.categorical.get(slot).rows()));
        categories.add(bitsOfSlot.get(slot));
      }
      bitOfTest.put(test, bitsOfSlot.get(slot).add(test.getRowsList(), () -> {
        slotOfWord.add(slot);
        return words() - 1;
      }, name));
    }
    return bitOfTest.get(test);
  }

  /** Writes the copies and the bits. An iterator would be allocated for each tile. */
  void write(Tile tile) {
    for (int i = 0; i < copies.size(); i++) {
      write(copies.get(i), Tile.at(firstCopy + i), tile.inputs, tile.count);
    }
    Arrays.fill(tile.memberships, -1);
    for (int i = 0; i < categories.size(); i++) {
      categories.get(i).write(tile);
    }
  }

  private static void write(Copy copy, int at, float[] inputs, int count) {
    int values = Tile.at(copy.place);
    int missing = Tile.at(copy.flag);
    float far = copy.whenMissing;
    for (int row = 0; row < count; row++) {
      inputs[at + row] = inputs[values + row] + far * inputs[missing + row];
    }
  }
}
