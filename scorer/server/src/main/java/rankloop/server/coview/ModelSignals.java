package rankloop.server.coview;

import com.google.common.collect.MapMaker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Signals;
import rankloop.scorer.Scorer;
import rankloop.server.listings.Packing;

/**
 * What a model's own file says of guests' history. Its vectors come from nowhere else, so no swap,
 * rollback or experiment can give a model another's.
 *
 * @param history null if the model does not use it
 * @param vectors null if it has none
 */
public record ModelSignals(HistoryBounds history, List<String> affinities, Vectors vectors) {
  public static final String CLICKED = "coview.clicked";
  public static final String SKIPPED = "coview.skipped";
  public static final ModelSignals NONE = new ModelSignals(null, List.of(), null);

  private static final Map<Scorer, ModelSignals> KNOWN = new MapMaker().weakKeys().makeMap();

  /** Reads them on the first call for a model, which is when it is loaded. */
  public static ModelSignals of(Scorer model) {
    return KNOWN.computeIfAbsent(model, key -> read(key.signals()));
  }

  private static ModelSignals read(byte[] bytes) {
    if (bytes.length == 0) {
      return NONE;
    }
    try {
      Signals signals = Packing.checked(Signals.parseFrom(bytes));
      return new ModelSignals(signals.getHistory(), List.copyOf(signals.getAffinitiesList()),
          signals.hasVectors() ? new Vectors(signals.getVectors()) : null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
