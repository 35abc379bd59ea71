package rankloop.server;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Optional;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;
import rankloop.scorer.Sha256;

/** A model as the registry's pointer names it: a version, and the digest that its file has. */
record Release(String version, String sha256) {
  static final String POINTER_KEY = "registry/pointer.json";
  static final int MAX_POINTER_BYTES = 16 << 20;

  private static final int FORMAT = 1;
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  /** Returns the live model that a pointer names, or nothing if it says that none is live. */
  static Optional<Release> live(byte[] pointer) throws IOException {
    JsonNode root;
    try {
      root = JSON.readTree(pointer);
    } catch (JsonProcessingException e) {
      throw new IOException("the pointer is not valid JSON", e);
    }
    JsonNode format = root.path("format");
    if (!format.isInt()) {
      throw new IOException("the pointer states no format");
    }
    if (format.intValue() != FORMAT) {
      throw new IOException(
          "expected pointer format " + FORMAT + ", found " + format + "; upgrade this host");
    }
    if (!root.hasNonNull("live")) {
      return Optional.empty();
    }
    String version = root.get("live").path("version").textValue();
    String sha256 = root.get("live").path("sha256").textValue();
    if (version == null || !Store.isSafeName(version)) {
      throw new IOException("the pointer's live.version: expected " + Store.SAFE_NAME_RULE);
    }
    if (sha256 == null || !sha256.matches("\\p{XDigit}{64}")) {
      throw new IOException("the pointer's live.sha256: expected 64 hexadecimal digits");
    }
    return Optional.of(new Release(version, sha256));
  }

  /** Returns a pointer, on one line, that names this model as live. */
  String asPointer() {
    ObjectNode root = JSON.createObjectNode().put("format", FORMAT);
    root.putObject("live").put("version", version).put("sha256", sha256);
    return root.toString();
  }

  String key() {
    return "models/" + version + "/model.pb";
  }

  /** Makes sure that a file is this model and passes its self-test, and returns it warmed. */
  Scorer open(byte[] file) throws InvalidModelException {
    if (!Sha256.hex(file).equalsIgnoreCase(sha256)) {
      throw new InvalidModelException(
          "its sha256 is not the pointer's, so the file is damaged or half written");
    }
    Scorer scorer = Scorer.load(file);
    if (!scorer.version().equals(version)) {
      throw new InvalidModelException("the file holds version " + scorer.version());
    }
    scorer.warm();
    return scorer;
  }
}
