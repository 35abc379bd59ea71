package rankloop.server;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Signals;
import rankloop.proto.Snapshot;
import rankloop.server.coview.ModelSignals;
import rankloop.server.errors.Failure;
import rankloop.server.guesthistory.Affinity;
import rankloop.server.listings.Column;
import rankloop.server.listings.SearchSettings;
import rankloop.server.search.Query;

/** The keys of {@code rankloop.toml} that a host reads, with their defaults. */
record ConfigFile(String store, String host, int port, double pollSeconds, double shipSeconds,
    double redisTimeoutSeconds, double idleSeconds, SearchSettings search) {

  static ConfigFile defaults() {
    return of(MissingNode.getInstance(), null);
  }

  static ConfigFile read(Path file) throws Failure {
    try {
      JsonNode root = new TomlMapper().readTree(Files.readString(file).replaceFirst("^\ufeff", ""));
      String store = value(root, "store", JsonNode::isTextual, "text").textValue();
      if (store != null && !store.isEmpty() && !store.contains("://")) {
        if (store.startsWith("~/")) {
          store = System.getProperty("user.home") + store.substring(1);
        }
        store = file.toAbsolutePath().resolveSibling(store).toString();
      }
      return of(root, store);
    } catch (JsonProcessingException e) {
      String line = e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
      throw new Failure(
          Failure.WRONG_CALL, file + " is not valid TOML" + line + ": " + e.getOriginalMessage());
    } catch (CharacterCodingException e) {
      throw new Failure(Failure.WRONG_CALL, file + " is not valid TOML: save it as UTF-8");
    } catch (IOException e) {
      throw new Failure(Failure.WRONG_CALL,
          "cannot read the config: " + Failure.describe(e) + ". Give --config FILE or --store.");
    } catch (IllegalArgumentException e) {
      throw new Failure(Failure.WRONG_CALL, file + ": " + e.getMessage());
    }
  }

  private static ConfigFile of(JsonNode root, String store) {
    return new ConfigFile(
        store,
        value(root, "serve.host", JsonNode::isTextual, "text").asText("127.0.0.1"),
        whole(root, "serve.port", 8080),
        number(root, "serve.poll_seconds", 30),
        number(root, "serve.ship_seconds", 900),
        number(root, "serve.redis_timeout_seconds", 0.05),
        number(root, "serve.idle_seconds", 620),
        search(root));
  }

  /** Gathers what {@code rankloop publish} would put in a snapshot, for a host that has none. */
  private static SearchSettings search(JsonNode root) {
    List<String> numeric = texts(root, "features.numeric").stream().map(Column::key).toList();
    Snapshot.Builder settings = Snapshot.newBuilder()
        .setPageSize(whole(root, "search.page_size", 24))
        .setRandomisedShare(number(root, "search.randomised_share", 0.02))
        .setExploreShare(number(root, "search.explore_share", 0.05))
        .addAllRequestNumbers(numeric)
        .addAllMissingSpellings(texts(root, "logs.null"))
        .setDecimalMarks(".");
    if (numeric.stream().anyMatch(key -> key.startsWith(Affinity.CLICKED)
        || key.equals(ModelSignals.CLICKED) || key.equals(ModelSignals.SKIPPED))) {
      settings.setSignals(signals(root, numeric));
    }
    try {
      return SearchSettings.of(settings.build());
    } catch (IOException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  private static Signals signals(JsonNode root, List<String> numeric) {
    Signals.Builder signals = Signals.newBuilder().setFormat(1).addListing(Query.LISTING)
        .setHistory(HistoryBounds.newBuilder()
            .setClicks(whole(root, "signals.history.clicks", 20))
            .setSkips(whole(root, "signals.history.skips", 20))
            .setDays(whole(root, "signals.history.days", 14)));
    String id = value(root, "logs.columns.listing", JsonNode::isTextual, "text").textValue();
    signals.addAllListing(id == null || id.equals(Query.LISTING)
        ? List.of("listing", "listing_id") : List.of(Column.key(id)));
    for (String key : numeric) {
      if (key.startsWith(Affinity.SKIPPED)) {
        signals.addSkipAffinities(key.substring(Affinity.SKIPPED.length()));
      } else if (key.startsWith(Affinity.CLICKED)) {
        signals.addAffinities(key.substring(Affinity.CLICKED.length()));
      } else if (key.endsWith("]") && key.contains("[")) {
        signals.addLists(key.substring(0, key.indexOf('[')));
      }
    }
    return signals.build();
  }

  private static int whole(JsonNode root, String key, int otherwise) {
    return value(root, key, JsonNode::isInt, "a whole number").asInt(otherwise);
  }

  private static double number(JsonNode root, String key, double otherwise) {
    return value(root, key, JsonNode::isNumber, "a number").asDouble(otherwise);
  }

  private static List<String> texts(JsonNode root, String key) {
    return value(root, key, JsonNode::isArray, "a list").valueStream().map(JsonNode::asText)
        .toList();
  }

  private static JsonNode value(JsonNode root, String key, Predicate<JsonNode> fits, String kind) {
    JsonNode node = root.at("/" + key.replace('.', '/'));
    if (!node.isMissingNode() && !fits.test(node)) {
      throw new IllegalArgumentException(key + ": expected " + kind + ", found " + node);
    }
    return node;
  }
}
