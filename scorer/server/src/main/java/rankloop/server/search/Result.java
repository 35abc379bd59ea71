package rankloop.server.search;

import rankloop.server.search.Treatment.Arm;

/**
 * One candidate, as a ranker has ranked it.
 *
 * @param score NaN if the ranker is the engine, and the caller sent none
 * @param team the ranker that picked it for an interleaved page, or else null
 * @param propensity its chance of being shown if exploration brought it, or else NaN
 */
record Result(int candidate, float score, Ranking ranking, Arm team, double propensity) {

  Result pickedBy(Arm arm) {
    return new Result(candidate, score, ranking, arm, propensity);
  }

  Result explored(double chance) {
    return new Result(candidate, score, ranking, team, chance);
  }
}
