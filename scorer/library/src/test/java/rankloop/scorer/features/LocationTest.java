package rankloop.scorer.features;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rankloop.scorer.Models.BUCKETS;
import static rankloop.scorer.Models.located;

import com.google.common.geometry.S2CellId;
import com.google.common.geometry.S2LatLng;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rankloop.proto.CityCentre;
import rankloop.proto.Location;
import rankloop.proto.Model;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Models;
import rankloop.scorer.Scorer;
import rankloop.scorer.Sha256;

class LocationTest {
  private static final float MISSING = 100;

  @Test
  void cellsAreThoseOfTheS2LibraryOnEveryFaceAndEdge() {
    var random = new Random(0);
    Set<Integer> faces = new HashSet<>();
    for (int trial = 0; trial < 50_000; trial++) {
      boolean edge = trial % 10 == 0;
      float latitude = edge ? 45 * random.nextInt(-2, 3) : random.nextFloat(-90, 90);
      float longitude = edge ? 45 * random.nextInt(-4, 5) : random.nextFloat(-180, 180);
      S2CellId cell = S2CellId.fromLatLng(S2LatLng.fromDegrees(latitude, longitude)).parent(12);
      assertEquals(cell.id(), S2Cells.id(latitude, longitude), latitude + ", " + longitude);
      faces.add(cell.face());
    }
    assertEquals(6, faces.size());
  }

  @Test
  void aHashIsUnsignedAndTakesUtf8() {
    // The digests begin ba7816bf8f01cfea and 130016b2599bf7e5.
    assertEquals(700074, Sha256.bucket("abc", 1_000_000));
    assertEquals(14309, Sha256.bucket("東京", 1_000_000));
  }

  @Test
  void aListingAcrossTheAntimeridianLiesATenthOfADegreeEast() throws Exception {
    var row = Map.of("lat", 1, "lon", -179.9, "map_lat", 0, "map_lon", 180);
    assertEquals(Math.log(112.195), score(located(1, 0, 0, 0), row), 1e-6);
    assertEquals(Math.log(12.1195), score(located(0, 1, 0, 0), row), 1e-4);
    var west = Map.of("lat", 60, "lon", 179, "map_lat", 60, "map_lon", -179);
    assertEquals(-Math.log(112.195), score(located(0, 1, 0, 0), west), 1e-6);
  }

  @Test
  void withoutAMapTheCentreIsThatOfTheCity() throws Exception {
    Model.Builder model = located(1, 0, MISSING, 0);
    model.setLocation(model.getLocation().toBuilder().clearCentreLatitude().clearCentreLongitude()
        .addCentres(CityCentre.newBuilder().setCity("Rio").setLatitude(-23).setLongitude(-43)));
    assertEquals(
        -Math.log(112.195), score(model, Map.of("lat", -24, "lon", -43, "city", " Rio")), 1e-6);
    assertEquals(MISSING, score(model, Map.of("lat", -24, "lon", -43, "city", "Lima")));
  }

  @ParameterizedTest
  @CsvSource({"90.5, 0", "0, -180.5", "NaN, 0", "0, NULL", "-1, 0"})
  void aPointOffTheGlobeOrSpeltMissingIsMissing(String latitude, String longitude)
      throws Exception {
    var row = Map.of("lat", latitude, "lon", longitude, "map_lat", 0, "map_lon", 0);
    assertEquals(MISSING, score(located(1, 1, MISSING, 1), row));
  }

  @Test
  void theNeighbourhoodHashesTheCityAndTheUnsignedCell() throws Exception {
    long cell = S2CellId.fromLatLng(S2LatLng.fromDegrees(40.75, -74)).parent(12).id();
    assertTrue(cell < 0);
    for (String city : List.of("São Paulo", "")) {
      long bucket = Sha256.bucket(city + ":" + Long.toUnsignedString(cell), BUCKETS);
      assertEquals(
          bucket + 2, score(located(0, 0, 0, 1), Map.of("lat", 40.75, "lon", -74, "city", city)));
    }
  }

  @Test
  void callersSendTheRawColumnsAndNotWhatIsDerived() throws Exception {
    Scorer scorer = Models.load(located(1, 0, 0, 0));
    assertEquals(List.of("lat", "lon", "map_lat", "map_lon", "city"), scorer.features());
    assertEquals(-1, scorer.indexOf("location.north"));
    assertFalse(scorer.isNumeric(scorer.indexOf("city")));
  }

  @Test
  void aLocationThatCannotBeDerivedIsRefused() {
    List<Consumer<Location.Builder>> faults = List.of(
        location -> location.clearLatitude(),
        location -> location.clearCentreLongitude(),
        location -> location.clearBuckets(),
        location -> location.setCity("lat"),
        location -> location.setLatitude("location.north"));
    for (Consumer<Location.Builder> fault : faults) {
      Model.Builder model = located(1, 0, 0, 0);
      Location.Builder location = model.getLocation().toBuilder();
      fault.accept(location);
      model.setLocation(location);
      var refusal = assertThrows(InvalidModelException.class, () -> Models.load(model));
      assertTrue(refusal.getMessage().matches(".*(location|column lat ).*"), refusal.getMessage());
    }
  }

  private static float score(Model.Builder model, Map<String, ?> row) throws Exception {
    return Models.load(model).score(List.of(row))[0];
  }
}
