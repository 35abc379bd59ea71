package rankloop.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.ByteBuffer;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Writes answers. Every error has one form, {@code {"error": TEXT}}. */
final class Replies {
  static final String JSON = "application/json";

  private Replies() {}

  static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  static void json(Response response, ObjectNode body, Callback callback) {
    bytes(response, JSON, (body + "\n").getBytes(UTF_8), callback);
  }

  static void error(Response response, int status, String message, Callback callback) {
    response.setStatus(status);
    if (status == HttpStatus.SERVICE_UNAVAILABLE_503) {
      response.getHeaders().put(HttpHeader.RETRY_AFTER, 1);
    }
    json(response, object().put("error", message), Drain.then(response.getRequest(), callback));
  }

  static void bytes(Response response, String contentType, byte[] body, Callback callback) {
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, contentType);
    response.getHeaders().put("X-Content-Type-Options", "nosniff");
    response.write(true, ByteBuffer.wrap(body), callback);
  }
}
