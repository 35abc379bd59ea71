package rankloop.server.search;

/**
 * One listing on a page.
 *
 * @param model the version that gave the score
 * @param team the ranker that picked it for an interleaved page, or else null
 */
record Result(int row, float score, String model, Arm team) {

  Result pickedBy(Arm arm) {
    return new Result(row, score, model, arm);
  }
}
