package rankloop.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.Map;
import java.util.Optional;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Turns away a request with the wrong token, site, path or method, before it waits in line. */
public final class AccessCheck extends Handler.Wrapper {
  private final Optional<BearerToken> token;
  private final Map<String, String> methodOfPath;

  AccessCheck(Optional<BearerToken> token, Map<String, String> methodOfPath, Handler next) {
    super(next);
    this.token = token;
    this.methodOfPath = methodOfPath;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws Exception {
    String path = Request.getPathInContext(request);
    String method = methodOfPath.get(Api.route(path));
    if (!Api.PROBES.contains(path) && !isAuthorised(request)) {
      response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
      Reply.sendError(response, HttpStatus.UNAUTHORIZED_401,
          "send the header \"Authorization: Bearer TOKEN\" with this host's token", callback);
    } else if (isForeignPost(request)) {
      Reply.sendError(response, HttpStatus.FORBIDDEN_403,
          "a page of another site may not post to this host; call it from a server", callback);
    } else if (method == null) {
      Reply.sendError(response, HttpStatus.NOT_FOUND_404,
          "no such path; there are " + methodOfPath.keySet().stream().sorted().toList(), callback);
    } else if (!method.equals(request.getMethod().equals("HEAD") ? "GET" : request.getMethod())) {
      response.getHeaders().put(HttpHeader.ALLOW, method);
      Reply.sendError(
          response, HttpStatus.METHOD_NOT_ALLOWED_405, path + " takes " + method, callback);
    } else {
      return super.handle(request, response, callback);
    }
    return true;
  }

  /**
   * Browsers name an origin on every POST, and a host has no pages of its own. Without this, any
   * page that a user opens could write into the log of a host on their machine.
   */
  private static boolean isForeignPost(Request request) {
    return request.getMethod().equals("POST")
        && request.getHeaders().contains(HttpHeader.ORIGIN);
  }

  private boolean isAuthorised(Request request) {
    String header = request.getHeaders().get(HttpHeader.AUTHORIZATION);
    return token.isEmpty() || token.get().admits(header);
  }

  /** The secret that callers must present. It is no record, so that nothing prints it. */
  public static final class BearerToken {
    private static final String SCHEME = "Bearer ";

    private final byte[] secret;

    public BearerToken(String secret) {
      // A secret read from a file often ends in a newline, which no header can carry.
      this.secret = secret.strip().getBytes(UTF_8);
    }

    /** Checks an Authorization header, in a time that depends on the header's length alone. */
    boolean admits(String header) {
      return header != null
          && header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
          && MessageDigest.isEqual(
              header.substring(SCHEME.length()).strip().getBytes(UTF_8), secret);
    }
  }
}
