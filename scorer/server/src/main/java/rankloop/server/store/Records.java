package rankloop.server.store;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.util.stream.Collectors;

/** Reads and writes the store's JSON records, whose classes are generated from Python's. */
public final class Records {
  // A later release may add fields to a format, and hosts are upgraded last.
  private static final ObjectMapper JSON = new ObjectMapper()
      .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
      .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  /** Reading this skips the other fields. A tree of them would take several times their size. */
  private static final class Header {
    public JsonNode format = MissingNode.getInstance();
  }

  private Records() {}

  /**
   * Fills in a new record, if the file has that record's format.
   *
   * @param name what messages call the file
   */
  public static <T> T read(byte[] file, T blank, String name) throws IOException {
    try {
      var header = new Header();
      JSON.readerForUpdating(header).readValue(file);
      JsonNode format = header.format;
      long known = JSON.valueToTree(blank).get("format").longValue();
      if (!format.isInt()) {
        throw new IOException(name + " states no format");
      }
      if (format.intValue() != known) {
        throw new IOException(
            name + ": expected format " + known + ", found " + format + "; upgrade this host");
      }
      return JSON.readerForUpdating(blank).readValue(file);
    } catch (JsonMappingException e) {
      String place = e.getPath().stream()
          .map(JsonMappingException.Reference::getFieldName).collect(Collectors.joining("."));
      throw new IOException(place.isEmpty() ? name + " is not valid JSON"
          : name + " has a value at " + place + " that this host does not know", e);
    } catch (JsonProcessingException e) {
      throw new IOException(name + " is not valid JSON", e);
    }
  }

  /** Returns the record on one line. */
  public static byte[] toBytes(Object record) throws IOException {
    return JSON.writeValueAsBytes(record);
  }
}
