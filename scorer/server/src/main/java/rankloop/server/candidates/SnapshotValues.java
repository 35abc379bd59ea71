package rankloop.server.candidates;

import rankloop.server.listings.Column;

/** A snapshot's column, for the candidates in these rows. A row of -1 has nothing. */
record SnapshotValues(Column column, int[] rows) implements Values {

  @Override
  public boolean has(int candidate) {
    return rows[candidate] != -1;
  }

  @Override
  public double number(int candidate) {
    return column.holdsNumbers() ? column.number(rows[candidate]) : Double.NaN;
  }

  @Override
  public String text(int candidate) {
    return column.text(rows[candidate]);
  }
}
