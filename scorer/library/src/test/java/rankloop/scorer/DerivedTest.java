package rankloop.scorer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rankloop.proto.Column;
import rankloop.proto.Derived;
import rankloop.proto.Expression;
import rankloop.proto.Expression.Operation;
import rankloop.proto.Layer;
import rankloop.proto.Matrix;
import rankloop.proto.Model;
import rankloop.proto.Network;
import rankloop.proto.NumericFeature;
import rankloop.proto.Rows;
import rankloop.proto.SelfTest;
import rankloop.proto.Standard;

class DerivedTest {
  @Test
  void callersSendRawValuesAndTimes() throws Exception {
    Scorer scorer = load("x", Operation.ADD_VALUE, "price", "hour(at)");
    assertEquals(List.of("price", "hour(at)", "at"), scorer.features());
    assertArrayEquals(new float[] {109, 110, 0}, scorer.score(List.of(
        Map.of("price", 100, "at", "2026-03-04T10:30:00+01:00", "x", 5),
        Map.of("price", "100", "at", 1772618400000L), Map.of("price", 100))));
    for (String wrong : List.of("03/04/2026", "2026-02-30", "2026-03-04T10:00:00+25")) {
      assertEquals("rows[0].at: expected a time such as 2026-03-04T10:00:00Z", assertThrows(
          InvalidRowsException.class, () -> scorer.score(List.of(Map.of("at", wrong))))
          .getMessage());
    }
  }

  @ParameterizedTest
  @CsvSource({"x, 99, price, hour(at), upgrade", "x, 18, price, hour(at), expected 1 operands",
      "x, 3, price, year(at), no part", "x, 3, price, hour(price), two kinds",
      "x, 3, x, hour(at), read by another", "y, 3, price, hour(at), is no number"})
  void aModelThatItWouldMisreadIsRefused(
      String name, int operation, String number, String time, String cause) {
    String message = assertThrows(
        InvalidModelException.class, () -> load(name, operation, number, time)).getMessage();
    assertTrue(message.contains(cause), message);
  }

  /** The score is the feature x. In the self-test, all is 0. */
  private static Scorer load(String name, int operation, String number, String time)
      throws InvalidModelException {
    var rows = Rows.newBuilder().setSizes(ByteString.copyFrom(new byte[] {1, 0, 0, 0}));
    List.of(number, time).forEach(column -> rows.addColumns(
        Column.newBuilder().setName(column).setNumbers(ByteString.copyFrom(new byte[4]))));
    var one = Matrix.newBuilder().setRows(1).setColumns(1)
        .setValues(ByteString.copyFrom(new byte[] {0, 0, -128, 63}));
    return Scorer.load(Model.newBuilder().setFormat(4).setVersion("v").setDecimalMarks(".")
        .addNumeric(NumericFeature.newBuilder().setName("x").setLimit(1000)
            .setStandard(Standard.newBuilder().setScale(1)))
        .addDerived(Derived.newBuilder().setName(name).setExpression(Expression.newBuilder()
            .setOperationValue(operation)
            .addOperands(Expression.newBuilder().setOperation(Operation.COLUMN).setColumn(number))
            .addOperands(
                Expression.newBuilder().setOperation(Operation.TIME_PART).setColumn(time))))
        .addNetworks(Network.newBuilder().addLayers(Layer.newBuilder().setWeights(one).addBias(0)))
        .setSelfTest(SelfTest.newBuilder().setRows(rows).addScores(0)).build().toByteArray());
  }
}
