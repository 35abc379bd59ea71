package rankloop.scorer;

import java.util.Arrays;

/**
 * Listings whose own values are parsed and normalised once, so that a search only picks rows and
 * adds what they all share. Immutable and thread-safe. Its scores are exactly those of a
 * {@link Batch} with the same values.
 *
 * <pre>{@code
 * Catalog catalog = everyListing.toCatalog();
 * Batch search = scorer.newBatch().addRow().set(scorer.indexOf("nights"), 2);
 * float[] scores = catalog.score(new int[] {4, 7, 19}, search);
 * }</pre>
 */
public final class Catalog {
  private final Features features;
  private final DenseNetwork network;
  private final Locator locator;
  private final Columns listings;
  // By slot: whether the listings have the values, or else the search.
  private final boolean[] ownsNumber;
  private final boolean[] ownsCategory;
  private final boolean ownsCity;
  // The network's inputs, as [feature][input][listing], for the numeric features that it owns.
  private final float[][][] normalised;

  Catalog(Features features, DenseNetwork network, Columns listings, boolean[] given) {
    this.features = features;
    this.network = network;
    this.listings = listings;
    locator = features.locator;
    ownsNumber = new boolean[features.numberSlots];
    ownsCategory = new boolean[features.categorical.size()];
    boolean cityFromSearch = false;
    for (int i = 0; i < given.length; i++) {
      Input input = features.inputs.get(i);
      cityFromSearch |= input.city() && !given[i];
      if (input.slot() != -1) {
        (input.numeric() ? ownsNumber : ownsCategory)[input.slot()] = given[i];
      }
    }
    ownsCity = !cityFromSearch;
    if (locator != null && locator.neighbourhood != -1 && ownsCity
        && ownsNumber[locator.latitude] && ownsNumber[locator.longitude]) {
      locator.deriveNeighbourhoods(listings);
      ownsCategory[locator.neighbourhood] = true;
    }
    normalised = new float[features.numeric.size()][][];
    Arrays.setAll(normalised, slot -> ownsNumber[slot] ? normalise(slot) : null);
  }

  /**
   * Scores some of the listings for one search.
   *
   * @param rows the listings, by their place in the batch that this catalog was made from
   * @param search one row of the same model; it gives the features that were set in no listing
   */
  public float[] score(int[] rows, Batch search) {
    Columns shared = search.onlyRow(features);
    Columns picked = pick(rows, shared);
    return network.score(rows.length, (start, count, tile) -> {
      int at = 0;
      for (int slot = 0; slot < normalised.length; slot++) {
        NumericInput input = features.numeric.get(slot);
        if (ownsNumber[slot]) {
          gather(normalised[slot], rows, start, count, tile, at);
        } else if (picked.numbers()[slot] != null) {
          input.write(picked.numbers()[slot], features.spelling, start, count, tile, at);
        } else {
          input.write(shared.numbers()[slot], features.spelling, 0, 1, tile, at);
          for (int i = at; i < at + input.width(); i++) {
            Arrays.fill(tile[i], 0, count, tile[i][0]);
          }
        }
        at += input.width();
      }
      features.writeCategories(picked, start, count, tile, at);
    });
  }

  /** Returns the rows' categories, and of their numbers only what the location needs and gives. */
  private Columns pick(int[] rows, Columns shared) {
    int[] first = new int[rows.length];
    var picked = new Columns(rows.length, new float[ownsNumber.length][],
        new int[ownsCategory.length][],
        ownsCity ? listings.pickCities(rows) : shared.pickCities(first));
    Arrays.setAll(picked.embeddingRows(), slot -> ownsCategory[slot]
        ? listings.pickEmbeddingRows(slot, rows) : shared.pickEmbeddingRows(slot, first));
    if (locator == null) {
      return picked;
    }
    for (int slot : new int[] {
        locator.latitude, locator.longitude, locator.centreLatitude, locator.centreLongitude}) {
      if (slot != -1) {
        picked.numbers()[slot] =
            ownsNumber[slot] ? listings.pickNumbers(slot, rows) : shared.pickNumbers(slot, first);
      }
    }
    locator.deriveOffsets(picked);
    if (locator.neighbourhood != -1 && !ownsCategory[locator.neighbourhood]) {
      locator.deriveNeighbourhoods(picked);
    }
    return picked;
  }

  private float[][] normalise(int slot) {
    NumericInput input = features.numeric.get(slot);
    float[][] values = new float[input.width()][listings.size()];
    input.write(listings.numbers()[slot], features.spelling, 0, listings.size(), values, 0);
    return values;
  }

  private static void gather(
      float[][] inputs, int[] rows, int start, int count, float[][] tile, int at) {
    for (int i = 0; i < inputs.length; i++) {
      float[] from = inputs[i];
      float[] to = tile[at + i];
      for (int row = 0; row < count; row++) {
        to[row] = from[rows[start + row]];
      }
    }
  }
}
