package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.Categories;
import rankloop.proto.Column;
import rankloop.proto.Layer;
import rankloop.proto.Matrix;
import rankloop.proto.Model;
import rankloop.proto.Network;
import rankloop.proto.NumericFeature;
import rankloop.proto.Rows;
import rankloop.proto.SelfTest;
import rankloop.proto.Standard;
import rankloop.scorer.Sha256;

/** Plays the part of the push stage, on a folder. */
record Registry(Path root) {

  /**
   * Model "vN" scores 1000 N, plus the price or 50 if it is missing, plus for the listing: 0 if
   * missing, 100 if unseen, 200 for 9007199254740993, 300 for 12, 400 for true, 500 for 東京.
   */
  static byte[] model(int number) {
    return Model.newBuilder()
        .setFormat(1)
        .setVersion("v" + number)
        .addMissingSpellings("NULL")
        .addNumeric(NumericFeature.newBuilder().setName("price").setLimit(40).setFlagMissing(true)
            .setStandard(Standard.newBuilder().setScale(1)))
        .addCategorical(CategoricalFeature.newBuilder().setName("listing")
            .addAllVocabulary(List.of("9007199254740993", "12", "true", "東京"))
            .setEmbedding(column(0, 1, 2, 3, 4, 5)))
        .setNetwork(Network.newBuilder()
            .addLayers(Layer.newBuilder().setWeights(column(1, 50, 100)).addBias(1000f * number)))
        .setSelfTest(SelfTest.newBuilder().setRows(row(2)).addScores(1000f * number + 302))
        .build()
        .toByteArray();
  }

  /** One row with this price, for listing 12. */
  static Rows row(float price) {
    return Rows.newBuilder()
        .setSizes(ByteString.copyFrom(new byte[] {1, 0, 0, 0}))
        .addColumns(Column.newBuilder().setName("price").setNumbers(column(price).getValues()))
        .addColumns(Column.newBuilder().setName("listing").setCategories(
            Categories.newBuilder().addNames("12").setCodes(ByteString.copyFrom(new byte[4]))))
        .build();
  }

  void push(int number) throws IOException {
    upload(number, model(number));
    point("v" + number, model(number));
  }

  void upload(int number, byte[] file) throws IOException {
    write("models/v" + number + "/model.pb", file);
  }

  void point(String version, byte[] file) throws IOException {
    pointer("""
        {"format": 1, "revision": 7, "history": [{"by": "push"}],
         "live": {"version": "%s", "sha256": "%s", "day": "2013-04-30"}}
        """.formatted(version, Sha256.hex(file)));
  }

  void pointer(String json) throws IOException {
    write("registry/pointer.json", json.getBytes(UTF_8));
  }

  Path report() {
    return root.resolve("hosts/h1.json");
  }

  /** Waits until the report of host "h1" holds this text. */
  void awaitReport(String text) throws Exception {
    Client.await(() -> Files.exists(report()) && Files.readString(report()).contains(text));
  }

  private void write(String key, byte[] bytes) throws IOException {
    Files.createDirectories(root);
    new FolderStore(root).write(key, bytes);
  }

  private static Matrix column(float... values) {
    ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
    bytes.asFloatBuffer().put(values);
    return Matrix.newBuilder()
        .setRows(values.length).setColumns(1).setValues(ByteString.copyFrom(bytes)).build();
  }
}
