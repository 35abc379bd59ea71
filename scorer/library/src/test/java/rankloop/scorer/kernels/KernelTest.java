package rankloop.scorer.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rankloop.scorer.Batch;
import rankloop.scorer.Catalog;
import rankloop.scorer.ModelParts;
import rankloop.scorer.Models;
import rankloop.scorer.Scorer;
import rankloop.scorer.features.ListingTable;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;

/** The build runs the tests twice: in a JVM without the Vector API, and in one with it. */
class KernelTest {
  private static final float[] ENDS =
      {0, Float.MIN_VALUE, Float.MAX_VALUE, Float.POSITIVE_INFINITY, Float.NaN};

  private final Random random = new Random(0);

  @Test
  void aScorerUsesTheVectorApiWhereTheJvmHasIt() throws Exception {
    assertEquals(ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent(),
        Models.load(Models.hotels()).usesVectorApi());
  }

  @Test
  void aTransformGivesTheSameBitsInALaneAsOnItsOwn() throws Exception {
    for (int trial = 0; trial < 300; trial++) {
      List<Double> knots = DoubleStream.generate(this::knot)
          .limit(trial % 50 == 0 ? 500 : trial / 5 + 1).distinct().sorted().boxed().toList();
      List<Double> levels = random.doubles(knots.size(), -3, 3).boxed().toList();
      float[] raw = awkward(knots);
      Tile tile = tile(1 + trial % Tile.ROWS);
      for (var feature : List.of(Models.standard(7, 3), Models.logarithmic(7, 3),
          Models.quantile(knots, levels))) {
        Transform transform = Transform.read(feature.build());
        float[] expected = new float[tile.count];
        transform.apply(raw, 0, tile.count, expected, 0);
        Kernel.best().transformer(transform).apply(raw, 0, tile, 0);
        assertArrayEquals(expected, Arrays.copyOf(tile.inputs, tile.count));
      }
    }
  }

  @Test
  void aLogarithmsMedianIsExactlyZeroWhereTreesOftenSplit() throws Exception {
    Tile tile = tile(Tile.ROWS);
    Arrays.fill(tile.inputs, 7);
    Kernel.best().transformer(Transform.read(Models.logarithmic(7, 3).build()))
        .apply(tile.inputs, 0, tile, 0);
    assertEquals(0, tile.inputs[0]);
  }

  @Test
  void scalingClipsAndFlagsInALaneAsOnItsOwn() {
    for (int count = 1; count <= Tile.ROWS; count++) {
      float[] raw = awkward(List.of(-6.0, -1.0, 0.5, 6.0));
      Tile tile = tile(count);
      for (Scaling scaling : List.of(Scaling.clipping(6), Scaling.bin(-1, 0.5f),
          Scaling.bin(0, Float.MIN_VALUE), Scaling.of(new Transform.Standard(0.1, 3), 6))) {
        Kernel.best().scale(scaling, raw, 0, tile, 0, Tile.at(1));
        for (int row = 0; row < count; row++) {
          assertEquals(scaling.apply(raw[row]), tile.inputs[row]);
          assertEquals(Float.isNaN(raw[row]) ? 1 : 0, tile.inputs[Tile.at(1) + row]);
        }
      }
    }
  }

  @Test
  void aTableOfAnyWidthGivesBackEachCandidatesFloats() {
    for (int width = 1; width <= 40; width++) {
      int[] places = IntStream.range(0, width).map(column -> 2 * column + 1).toArray();
      var table = new ListingTable(Kernel.best(), places, Tile.ROWS);
      Tile tile = tile(random.nextInt(1, Tile.ROWS + 1));
      float[] kept = new float[tile.inputs.length];
      IntStream.range(0, kept.length).forEach(at -> kept[at] = at % 7 == 0 ? Float.NaN : at);
      table.put(kept, 0, Tile.ROWS);
      int[] listings = random.ints(3 + tile.count, 0, Tile.ROWS).toArray();
      table.fetch(listings, 3, kept, tile.inputs, tile);
      for (int column = 0; column < width; column++) {
        for (int row = 0, at = Tile.at(places[column]); row < tile.count; row++) {
          assertEquals(kept[at + listings[3 + row]] + kept[column], tile.inputs[at + row]);
        }
      }
    }
  }

  @Test
  void layersOfAnyShapeScoreAlikeInBothKernels() throws Exception {
    for (int units = 1; units <= 14; units++) {
      var model = ModelParts.everything(random)
          .addNetworks(ModelParts.network(random, List.of(), 38, units, 15 - units, 1));
      byte[] file = ModelParts.tested(model).build().toByteArray();
      int rows = random.nextInt(1, 3 * Tile.ROWS);
      assertArrayEquals(filled(Models.loadPlain(file), rows).score(),
          filled(Scorer.load(file), rows).score(), 2e-5f);
    }
  }

  @Test
  void aCatalogAllocatesNothingForACandidateButItsScore() throws Exception {
    byte[] file =
        ModelParts.tested(ModelParts.everything(random).clearVariety()).build().toByteArray();
    // Vectors are objects until the compiler has been at them, so bench-scorer counts those.
    Scorer scorer = Models.loadPlain(file);
    Catalog catalog = filled(scorer, 100).toCatalog();
    Batch search = scorer.newBatch().addRow();
    int[] rows = random.ints(20_000, 0, 100).toArray();
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    catalog.score(rows, search);
    long before = threads.getCurrentThreadAllocatedBytes();
    catalog.score(rows, search);
    long bytes = threads.getCurrentThreadAllocatedBytes() - before;
    assertTrue(bytes < Float.BYTES * rows.length + 4096, bytes + " bytes");
  }

  /** Some are floats, some lie between two, and some beyond them all. */
  private double knot() {
    return switch (random.nextInt(40)) {
      case 0 -> random.nextGaussian() * 1e40;
      case 1, 2 -> 0;
      default -> random.nextBoolean() ? random.nextGaussian() : random.nextFloat(-9, 9);
    };
  }

  /** Returns a tile's values: at and beside the knots, at the ends of the range, and any bits. */
  private float[] awkward(List<Double> knots) {
    float[] raw = new float[Tile.ROWS];
    for (int row = 0; row < raw.length; row++) {
      float knot = knots.get(random.nextInt(knots.size())).floatValue();
      float end = ENDS[random.nextInt(ENDS.length)];
      float[] choices = {knot, Math.nextUp(knot), Math.nextDown(knot), end, -end,
          Float.intBitsToFloat(random.nextInt()), random.nextFloat(-3, 3)};
      raw[row] = choices[random.nextInt(choices.length)];
    }
    return raw;
  }

  private static Tile tile(int count) {
    var tile = new Tile(81, 0, 0, 0, 0, 0);
    tile.count = count;
    return tile;
  }

  private static Batch filled(Scorer scorer, int rows) {
    var values = new Random(rows);
    Batch batch = scorer.newBatch();
    for (int row = 0; row < rows; row++) {
      batch.addRow();
      for (int feature = 0; feature < scorer.features().size(); feature++) {
        batch.set(feature, scorer.isNumeric(feature) ? "" + values.nextInt(-8, 9) / 4.0
            : values.nextBoolean() ? "a" : "b");
      }
    }
    return batch;
  }
}
