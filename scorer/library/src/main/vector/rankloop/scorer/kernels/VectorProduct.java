package rankloop.scorer.kernels;

import static rankloop.scorer.kernels.VectorKernel.EXACT;
import static rankloop.scorer.kernels.VectorKernel.FLOATS;
import static rankloop.scorer.kernels.VectorKernel.LANES;

import java.util.Arrays;
import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;

/**
 * Multiplies a panel of two vectors of rows by a block of six outputs at a time. Their twelve sums,
 * two inputs and one weight fill 15 of AVX2's 16 registers, and eight loads feed twelve
 * multiply-adds. Inputs that take a ReLU are first copied side by side with it applied.
 */
final class VectorProduct implements Kernel.Product {
  private static final int PANEL = 2 * LANES;
  // JDK 25 loads several weights ahead. On AVX2 it then spills a sum, which halves the speed, so
  // there a block has five outputs, and the sixth's sums go back as they came.
  private static final int BLOCK =
      Tile.SPARE_UNITS + (Runtime.version().feature() > 17 && LANES == 8 ? 0 : 1);
  private static final int UNIT = Tile.at(1);
  // Up to this many outputs are left over rather than padded to a block.
  private static final int MOST_SINGLES = 2;

  private final int[] inTile;
  private final boolean relu;
  // As integers, negative floats are negative too. Their max is one instruction, a float's is six.
  private final int floor;
  private final Block[] blocks;
  // The weights of each output that is left over.
  private final float[][] singles;

  /**
   * Some outputs' weights, in the order in which they are read. It leaves out the inputs that have
   * none, such as the embeddings of an ensemble's other members.
   *
   * @param inPanel where each input is read. Computing that would cost a tenth more on JDK 17.
   */
  private record Block(int[] inPanel, float[] weights) {}

  VectorProduct(float[][] weights, int[] places, boolean relu) {
    inTile = Arrays.stream(places).map(Tile::at).toArray();
    this.relu = relu;
    floor = relu ? 0 : Integer.MIN_VALUE;
    int blocked = weights.length % BLOCK <= MOST_SINGLES
        ? weights.length / BLOCK * BLOCK : weights.length;
    blocks = new Block[(blocked + BLOCK - 1) / BLOCK];
    int[] inPanel =
        relu ? IntStream.range(0, places.length).map(at -> at * PANEL).toArray() : inTile;
    Arrays.setAll(blocks, block -> layOut(inPanel,
        Arrays.copyOfRange(weights, block * BLOCK, Math.min(blocked, (block + 1) * BLOCK))));
    singles = Arrays.copyOfRange(weights, blocked, weights.length);
  }

  /** Blocks that take every input share one list of them, which then stays in the cache. */
  private static Block layOut(int[] all, float[][] outputs) {
    int[] taken = new int[all.length];
    float[] weights = new float[all.length * BLOCK];
    int count = 0;
    for (int input = 0; input < all.length; input++) {
      boolean counts = false;
      for (int output = 0; output < outputs.length; output++) {
        weights[count * BLOCK + output] = outputs[output][input];
        counts |= outputs[output][input] != 0;
      }
      taken[count] = all[input];
      count += counts ? 1 : 0;
    }
    return count == all.length ? new Block(all, weights)
        : new Block(Arrays.copyOf(taken, count), Arrays.copyOf(weights, count * BLOCK));
  }

  @Override
  public void apply(float[] inputs, float[] bias, float[] sums, Tile tile) {
    float[] starts = bias == null ? sums : spread(bias, tile.spreadBias);
    int step = bias == null ? UNIT : PANEL;
    for (int row = 0; row < tile.count; row += PANEL) {
      if (relu && blocks.length > 0) {
        pack(inputs, row, tile.panel);
      }
      int from = bias == null ? row : 0;
      int output = 0;
      for (Block block : blocks) {
        block(block.inPanel, block.weights, relu ? tile.panel : inputs, relu ? 0 : row,
            starts, from + output * step, step, sums, output * UNIT + row);
        output += BLOCK;
      }
      for (float[] single : singles) {
        single(single, inputs, row, starts, from + output * step, sums, output * UNIT + row);
        output++;
      }
    }
  }

  private static float[] spread(float[] bias, float[] panel) {
    for (int output = 0; output < bias.length; output++) {
      FloatVector value = EXACT.cast(FloatVector.broadcast(FLOATS, bias[output]));
      value.intoArray(panel, output * PANEL);
      value.intoArray(panel, output * PANEL + LANES);
    }
    return panel;
  }

  private void pack(float[] inputs, int row, float[] panel) {
    for (int input = 0; input < inTile.length; input++) {
      FloatVector a = FloatVector.fromArray(FLOATS, inputs, inTile[input] + row);
      FloatVector b = FloatVector.fromArray(FLOATS, inputs, inTile[input] + row + LANES);
      EXACT.cast(a.reinterpretAsInts().max(floor).reinterpretAsFloats())
          .intoArray(panel, input * PANEL);
      EXACT.cast(b.reinterpretAsInts().max(floor).reinterpretAsFloats())
          .intoArray(panel, input * PANEL + LANES);
    }
  }

  private void block(int[] inPanel, float[] weights, float[] panel, int row,
      float[] starts, int from, int step, float[] sums, int at) {
    FloatVector a0 = FloatVector.fromArray(FLOATS, starts, from);
    FloatVector b0 = FloatVector.fromArray(FLOATS, starts, from + LANES);
    FloatVector a1 = FloatVector.fromArray(FLOATS, starts, from + step);
    FloatVector b1 = FloatVector.fromArray(FLOATS, starts, from + step + LANES);
    FloatVector a2 = FloatVector.fromArray(FLOATS, starts, from + 2 * step);
    FloatVector b2 = FloatVector.fromArray(FLOATS, starts, from + 2 * step + LANES);
    FloatVector a3 = FloatVector.fromArray(FLOATS, starts, from + 3 * step);
    FloatVector b3 = FloatVector.fromArray(FLOATS, starts, from + 3 * step + LANES);
    FloatVector a4 = FloatVector.fromArray(FLOATS, starts, from + 4 * step);
    FloatVector b4 = FloatVector.fromArray(FLOATS, starts, from + 4 * step + LANES);
    FloatVector a5 = FloatVector.fromArray(FLOATS, starts, from + 5 * step);
    FloatVector b5 = FloatVector.fromArray(FLOATS, starts, from + 5 * step + LANES);
    for (int input = 0; input < inPanel.length; input++) {
      FloatVector a = FloatVector.fromArray(FLOATS, panel, inPanel[input] + row);
      FloatVector b = FloatVector.fromArray(FLOATS, panel, inPanel[input] + row + LANES);
      FloatVector w = FloatVector.broadcast(FLOATS, weights[input * BLOCK]);
      a0 = a.fma(w, a0);
      b0 = b.fma(w, b0);
      w = FloatVector.broadcast(FLOATS, weights[input * BLOCK + 1]);
      a1 = a.fma(w, a1);
      b1 = b.fma(w, b1);
      w = FloatVector.broadcast(FLOATS, weights[input * BLOCK + 2]);
      a2 = a.fma(w, a2);
      b2 = b.fma(w, b2);
      w = FloatVector.broadcast(FLOATS, weights[input * BLOCK + 3]);
      a3 = a.fma(w, a3);
      b3 = b.fma(w, b3);
      w = FloatVector.broadcast(FLOATS, weights[input * BLOCK + 4]);
      a4 = a.fma(w, a4);
      b4 = b.fma(w, b4);
      if (BLOCK > 5) {
        w = FloatVector.broadcast(FLOATS, weights[input * BLOCK + 5]);
        a5 = a.fma(w, a5);
        b5 = b.fma(w, b5);
      }
    }
    EXACT.cast(a0).intoArray(sums, at);
    EXACT.cast(b0).intoArray(sums, at + LANES);
    EXACT.cast(a1).intoArray(sums, at + UNIT);
    EXACT.cast(b1).intoArray(sums, at + UNIT + LANES);
    EXACT.cast(a2).intoArray(sums, at + 2 * UNIT);
    EXACT.cast(b2).intoArray(sums, at + 2 * UNIT + LANES);
    EXACT.cast(a3).intoArray(sums, at + 3 * UNIT);
    EXACT.cast(b3).intoArray(sums, at + 3 * UNIT + LANES);
    EXACT.cast(a4).intoArray(sums, at + 4 * UNIT);
    EXACT.cast(b4).intoArray(sums, at + 4 * UNIT + LANES);
    EXACT.cast(a5).intoArray(sums, at + 5 * UNIT);
    EXACT.cast(b5).intoArray(sums, at + 5 * UNIT + LANES);
  }

  /** Even and odd inputs have sums of their own, so that none waits for the one before. */
  private void single(
      float[] weights, float[] inputs, int row, float[] starts, int from, float[] sums, int at) {
    FloatVector a = FloatVector.fromArray(FLOATS, starts, from);
    FloatVector b = FloatVector.fromArray(FLOATS, starts, from + LANES);
    FloatVector otherA = FloatVector.zero(FLOATS);
    FloatVector otherB = FloatVector.zero(FLOATS);
    for (int input = 0; input < weights.length; input++) {
      FloatVector w = FloatVector.broadcast(FLOATS, weights[input]);
      FloatVector nextA = FloatVector.fromArray(FLOATS, inputs, inTile[input] + row)
          .reinterpretAsInts().max(floor).reinterpretAsFloats().fma(w, otherA);
      FloatVector nextB = FloatVector.fromArray(FLOATS, inputs, inTile[input] + row + LANES)
          .reinterpretAsInts().max(floor).reinterpretAsFloats().fma(w, otherB);
      otherA = a;
      otherB = b;
      a = nextA;
      b = nextB;
    }
    EXACT.cast(a).add(otherA).intoArray(sums, at);
    EXACT.cast(b).add(otherB).intoArray(sums, at + LANES);
  }
}
