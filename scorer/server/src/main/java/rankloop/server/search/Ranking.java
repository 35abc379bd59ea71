package rankloop.server.search;

import com.google.common.collect.Comparators;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What one ranker makes of a search's candidates.
 *
 * @param order of the candidates' indices, best first
 * @param computed what it was given in place of, or beside, the candidates' own values
 */
record Ranking(String model, float[] scores, Comparator<Integer> order, Computed computed) {

  /** Returns the first {@code count} results, without sorting the others. */
  List<Result> top(int count) {
    return IntStream.range(0, scores.length).boxed().collect(Comparators.least(count, order))
        .stream().map(this::result).toList();
  }

  Result result(int candidate) {
    // Adding zero makes the two zeros one.
    return new Result(candidate, scores[candidate] + 0f, this, null, Double.NaN);
  }
}
