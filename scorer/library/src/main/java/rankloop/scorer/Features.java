package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.Model;
import rankloop.proto.NumericFeature;

/** A model's features, numeric ones first, and how together they make the network's input. */
final class Features {
  final List<NumericInput> numeric = new ArrayList<>();
  final List<CategoricalInput> categorical = new ArrayList<>();
  final List<String> names;
  final Spelling spelling;
  private final Map<String, Integer> indexOfName = new HashMap<>();

  Features(Model model) throws InvalidModelException {
    long width = 0;
    for (NumericFeature feature : model.getNumericList()) {
      var input = NumericInput.read(feature);
      numeric.add(input);
      width += input.width();
    }
    for (CategoricalFeature feature : model.getCategoricalList()) {
      var input = new CategoricalInput(feature);
      categorical.add(input);
      width += input.width();
    }
    require(width >= 1 && width <= Matrices.MAX_WIDTH,
        "expected features that make 1 to %d inputs, found %d", Matrices.MAX_WIDTH, width);

    names = Stream.concat(
        numeric.stream().map(NumericInput::name),
        categorical.stream().map(CategoricalInput::name)).toList();
    for (String name : names) {
      require(!name.isEmpty(), "a feature has no name");
      require(indexOfName.put(name, indexOfName.size()) == null, "feature %s occurs twice", name);
    }
    spelling = new Spelling(model.getMissingSpellingsList());
  }

  /** Returns the feature's place in {@link #names}, or -1. */
  int indexOf(String name) {
    return indexOfName.getOrDefault(name, -1);
  }

  /** Returns, for each input of the network, the largest magnitude that it can have. */
  double[] limits() {
    DoubleStream.Builder limits = DoubleStream.builder();
    for (NumericInput input : numeric) {
      limits.add(input.limit());
      if (input.flagMissing()) {
        limits.add(1);
      }
    }
    for (CategoricalInput input : categorical) {
      double limit = input.limit();
      DoubleStream.generate(() -> limit).limit(input.width()).forEach(limits);
    }
    return limits.build().toArray();
  }

  /** Writes the network's input for {@code count} rows to {@code tile[input][row]}. */
  void write(Columns columns, int start, int count, float[][] tile) {
    int at = 0;
    for (int i = 0; i < numeric.size(); i++) {
      numeric.get(i).write(columns.numbers()[i], spelling, start, count, tile, at);
      at += numeric.get(i).width();
    }
    for (int i = 0; i < categorical.size(); i++) {
      categorical.get(i).write(columns.embeddingRows()[i], start, count, tile, at);
      at += categorical.get(i).width();
    }
  }
}
