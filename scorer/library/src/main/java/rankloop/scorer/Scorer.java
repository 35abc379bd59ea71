package rankloop.scorer;

import static rankloop.scorer.modelfile.Checks.require;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.function.ObjIntConsumer;
import rankloop.proto.Model;
import rankloop.proto.Rows;
import rankloop.proto.SelfTest;
import rankloop.scorer.features.CategoricalEncoder;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.Features;
import rankloop.scorer.features.RowsMessage;
import rankloop.scorer.features.Scope;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.PlainKernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.values.ValueReader;

/**
 * A loaded model, which turns raw values into scores. Immutable and thread-safe.
 *
 * <pre>{@code
 * Scorer scorer = Scorer.load(Files.readAllBytes(Path.of("model.pb")));
 * float[] scores = scorer.score(List.of(Map.of("price", 120, "country", "BR")));
 * }</pre>
 *
 * <p>Every score is finite. It may depend on the other rows of its search, so score one search at a
 * time, and all its rows together. Equal rows of a search tie exactly.
 */
public final class Scorer {
  /** The size of the largest model file that {@link #load} takes. */
  public static final int MAX_MODEL_BYTES = 256 << 20;

  private static final int OLDEST_FORMAT = 2;
  private static final int NEWEST_FORMAT = 4;
  private static final int MAX_SELF_TEST_ROWS = 10_000;
  private static final int MANY_CATEGORIES = 100;
  private static final double SELF_TEST_TOLERANCE = 1e-4;

  private final String version;
  private final Features features;
  private final ExecutionPlan plan;
  private final ByteString signals;
  private final Columns testRows;

  private Scorer(Model model, Kernel kernel) throws InvalidModelException {
    require(model.getFormat() >= OLDEST_FORMAT && model.getFormat() <= NEWEST_FORMAT,
        "expected model format %d to %d, found %d; if the file is whole, upgrade the scorer",
        OLDEST_FORMAT, NEWEST_FORMAT, Integer.toUnsignedLong(model.getFormat()));
    require(!model.getVersion().isEmpty(), "the model has no version");
    require(model.getFormat() == OLDEST_FORMAT || !model.getDecimalMarks().isEmpty(),
        "the model has no decimal mark, so the file may be cut short");
    signals = model.getSignals();
    version = model.getVersion();
    plan = new ExecutionPlan(new LoadedModel(model, kernel));
    features = plan.model.features;
    testRows = passSelfTest(model.getSelfTest());
  }

  /**
   * Reads a model file, checks every part of it, and reproduces the scores of its self-test.
   *
   * @throws InvalidModelException if any of that fails
   */
  public static Scorer load(byte[] file) throws InvalidModelException {
    return load(file, Kernel.best());
  }

  static Scorer load(byte[] file, Kernel kernel) throws InvalidModelException {
    require(file.length <= MAX_MODEL_BYTES,
        "the model file is larger than the limit of %d bytes", MAX_MODEL_BYTES);
    try {
      return new Scorer(Model.parseFrom(file), kernel);
    } catch (InvalidProtocolBufferException e) {
      throw new InvalidModelException("the file is cut short, damaged or not a model");
    }
  }

  /** Returns the version that the model has in the registry. */
  public String version() {
    return version;
  }

  /**
   * Returns the names of the columns that callers send. For a model with a location these include
   * the coordinates and the city, and not the features that are derived from them. Last come
   * the names of lists: a caller may send {@code amenities} in place of {@code amenities[Wifi]}.
   * After those, and likewise, come the names of times.
   */
  public List<String> features() {
    return features.names;
  }

  /** Tells whether the name at this index is that of a list, whose items are features. */
  public boolean isList(int feature) {
    return features.list(feature) != null;
  }

  /** Tells whether the name at this index is that of a time, whose parts derived features read. */
  public boolean isTime(int feature) {
    return features.time(feature) != null;
  }

  /** Returns the number that a text spells, NaN for a missing one, or nothing if it is none. */
  public OptionalDouble number(String text) {
    return features.reader.number(text);
  }

  /** Returns about how many multiply-adds its networks take for a row. */
  public long weights() {
    return plan.model.networks.stream().mapToLong(network -> network.weights()).sum();
  }

  /** Returns how many splits its trees have. A row may be tested by all. */
  public long splits() {
    return plan.model.forest.splits();
  }

  /** Returns the model file's {@code signals}, which scoring does not read. It may be empty. */
  public byte[] signals() {
    return signals.toByteArray();
  }

  /** Returns a feature's place in {@link #features}, or -1 if the model does not use it. */
  public int indexOf(String name) {
    return features.indexOf(name);
  }

  /** Tells whether the feature at this index is numeric rather than categorical. */
  public boolean isNumeric(int feature) {
    return feature >= 0 && feature < features.inputs.size()
        && features.inputs.get(feature).numeric();
  }

  /**
   * Returns what {@link Batch#unknownShare} usually is while all is well. It is high for a feature
   * such as an id, most of whose values were rare in training too. It is NaN for no category.
   */
  public double usualUnknownShare(int feature) {
    int slot = features.categorySlot(feature);
    if (slot == -1) {
      return Double.NaN;
    }
    CategoricalEncoder encoder = features.categorical.get(slot);
    if (features.format2 == null) {
      return encoder.unknownShare;
    }
    // Such a file does not say, but its self-test is made of training rows.
    return encoder.rows() > MANY_CATEGORIES
        ? 1 : CategoricalEncoder.unseenShare(testRows.embeddingRows()[slot], testRows.size());
  }

  /**
   * Tells whether it runs on the Vector API, which is several times as fast as plain loops. Start
   * the JVM with {@code --add-modules jdk.incubator.vector} to have it.
   */
  public boolean usesVectorApi() {
    return !(plan.model.kernel instanceof PlainKernel);
  }

  /** Starts an empty batch of rows for this model. */
  public Batch newBatch() {
    return new Batch(plan);
  }

  /**
   * Makes a catalog a few listings at a time, in far less memory than a batch of them all takes.
   * Features that are named neither as own nor as live are the search's.
   *
   * @param own the names of the features that the listings have
   * @param live as for {@link Batch#toCatalog(Collection)}
   * @param fill sets the values in a batch of blank rows, given the number of its first listing
   */
  public Catalog newCatalog(
      int size, Collection<String> own, Collection<String> live, ObjIntConsumer<Batch> fill) {
    var scopes = new Scope[features.inputs.size()];
    Arrays.fill(scopes, Scope.SEARCH);
    features.assignScope(own, Scope.LISTING, scopes);
    features.assignScope(live, Scope.ROW, scopes);
    Batch batch = newBatch();
    return new Catalog(plan.model, scopes, size, first -> {
      batch.clear();
      fill.accept(batch.addRows(Math.min(Tile.ROWS, size - first)), first);
      return batch.columns(features, batch.size());
    });
  }

  /**
   * Scores one search's rows. A value is a number, text, a boolean, null or, for a list, a
   * collection. An absent key is a missing value, and one that the model does not use is ignored.
   *
   * @throws InvalidRowsException if a value does not fit its feature
   */
  public float[] score(List<? extends Map<String, ?>> rows) {
    Batch batch = newBatch();
    for (Map<String, ?> row : rows) {
      batch.addRow();
      for (int feature = 0; feature < features.names.size(); feature++) {
        set(batch, feature, row.get(features.names.get(feature)));
      }
    }
    return batch.score();
  }

  /**
   * Scores a serialised {@code rankloop.Rows} message. Columns are matched by name, and those that
   * the model does not use are ignored.
   *
   * @throws InvalidRowsException if the message is malformed or lacks one of the features
   */
  public float[] scoreMessage(byte[] rows) {
    try {
      return score(RowsMessage.read(Rows.parseFrom(rows), features));
    } catch (InvalidProtocolBufferException e) {
      throw new InvalidRowsException("the bytes are not a rankloop.Rows message");
    }
  }

  /** Scores the self-test's rows many times, so that the first search meets compiled code. */
  public void warm() {
    WarmUp.warm(plan, testRows);
  }

  private float[] score(RowsMessage rows) {
    return plan.score(features.deriveInPlace(rows.columns(), plan.scopes), rows.sizes());
  }

  private void set(Batch batch, int feature, Object value) {
    if (value instanceof Number number) {
      if (isNumeric(feature)) {
        batch.set(feature, number.doubleValue());
      } else {
        batch.set(feature, ValueReader.text(number));
      }
    } else if (value instanceof CharSequence || value instanceof Boolean) {
      batch.set(feature, value.toString());
    } else if (value instanceof Collection<?> items && isList(feature)) {
      batch.set(feature, ValueReader.text(items));
    } else if (value != null) {
      throw batch.refusal(feature, batch.size() - 1,
          "a number, text, a boolean or null, found " + value.getClass().getName());
    }
  }

  private Columns passSelfTest(SelfTest test) throws InvalidModelException {
    require(test.getScoresCount() > 0, "the model has no self-test rows");
    require(test.getScoresCount() <= MAX_SELF_TEST_ROWS,
        "the self-test has more than the limit of %d rows", MAX_SELF_TEST_ROWS);
    RowsMessage message;
    try {
      message = RowsMessage.readSelfTest(test.getRows(), features);
    } catch (InvalidRowsException e) {
      throw new InvalidModelException("the self-test: " + e.getMessage());
    }
    Columns rows = message.columns();
    require(rows.size() == test.getScoresCount(),
        "the self-test has %d rows but %d scores", rows.size(), test.getScoresCount());
    float[] scores = score(message);
    for (int row = 0; row < scores.length; row++) {
      require(Math.abs((double) scores[row] - test.getScores(row)) <= SELF_TEST_TOLERANCE,
          "the self-test failed: row %d should score %s, and scores %s",
          row, test.getScores(row), scores[row]);
    }
    return rows;
  }
}
