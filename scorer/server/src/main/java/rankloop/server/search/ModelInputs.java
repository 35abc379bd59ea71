package rankloop.server.search;

import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Values;
import rankloop.server.listings.Column;

/**
 * Gives a model just what training will read from the log. For each feature that is what the host
 * computed, else the candidate's own value, else the request's. Immutable.
 */
final class ModelInputs {
  final Scorer scorer;
  // By the feature's index.
  final List<String> keys;

  private final ValueReader logReader;

  ModelInputs(Scorer scorer, ValueReader logReader) {
    this.scorer = scorer;
    this.logReader = logReader;
    keys = scorer.features().stream().map(Column::key).toList();
  }

  float[] score(Query query, Map<String, IntToDoubleFunction> computed, Gaps gaps) {
    Batch batch = rows(query.candidates().size());
    for (int feature = 0; feature < keys.size(); feature++) {
      String key = keys.get(feature);
      Values own = query.candidates().values(key);
      if (scorer.isNumeric(feature) && computed.containsKey(key)) {
        batch.setNumbers(feature, computed.get(key));
      } else if (own != null || query.values().has(key)) {
        set(batch, feature, own, query.values(), gaps);
      }
    }
    gaps.absent().addAll(batch.absent());
    return batch.score();
  }

  /** Returns a batch with only the categories of these candidates. */
  Batch categories(Query query, int[] candidates) {
    Batch batch = rows(candidates.length);
    for (int feature = 0; feature < keys.size(); feature++) {
      if (!scorer.isNumeric(feature) && !scorer.isList(feature) && !scorer.isTime(feature)) {
        Values own = query.candidates().values(keys.get(feature));
        String shared = query.values().text(keys.get(feature));
        batch.setTexts(feature, place -> text(own, candidates[place], shared));
      }
    }
    return batch;
  }

  /** Sets a feature in every row. Where {@code own} is null, all have the request's value. */
  void set(Batch batch, int feature, Values own, RequestValues request, Gaps gaps) {
    String key = keys.get(feature);
    if (scorer.isTime(feature)) {
      String shared = timeOrMissing(request.text(key), feature, gaps.unreadable());
      batch.setTexts(feature, at -> own != null && own.has(at)
          ? timeOrMissing(own.text(at), feature, gaps.unreadable()) : shared);
      return;
    }
    if (!scorer.isNumeric(feature)) {
      String shared = request.text(key);
      batch.setTexts(feature, at -> text(own, at, shared));
      return;
    }
    double shared =
        request.has(key) ? orMissing(request.number(key, scorer), feature, gaps) : Double.NaN;
    batch.setNumbers(
        feature, at -> own != null && own.has(at) ? number(own, at, feature, gaps) : shared);
  }

  /** Returns the text if it is a time. If not, it notes the feature and returns null. */
  String timeOrMissing(String text, int feature, Set<String> unreadable) {
    if (logReader.time(text).isPresent()) {
      return text;
    }
    unreadable.add(scorer.features().get(feature));
    return null;
  }

  Batch rows(int count) {
    return scorer.newBatch().addRows(count);
  }

  /** Returns a text's number if training will read the same one from the log, or it is missing. */
  static OptionalDouble agreed(OptionalDouble read, OptionalDouble logged) {
    return read.equals(logged) || Double.isNaN(read.orElse(0)) ? read : OptionalDouble.empty();
  }

  private static String text(Values own, int at, String shared) {
    return own != null && own.has(at) ? own.text(at) : shared;
  }

  private double number(Values own, int at, int feature, Gaps gaps) {
    double number = own.number(at);
    String text = Double.isNaN(number) ? own.text(at) : null;
    return text == null ? number
        : orMissing(agreed(scorer.number(text), logReader.number(text)), feature, gaps);
  }

  private double orMissing(OptionalDouble number, int feature, Gaps gaps) {
    if (number.isEmpty()) {
      gaps.unreadable().add(scorer.features().get(feature));
    }
    return number.orElse(Double.NaN);
  }
}
