package rankloop.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;

/**
 * One kept HTTP connection to loopback. It reads no more of a reply than it must, since the load
 * shares its cores with the host.
 */
final class Connection {
  private static final String LENGTH = "Content-Length: ";
  private static final int TIMEOUT_MILLIS = 10_000;

  private final int port;
  private Socket socket;
  private InputStream in;

  Connection(int port) {
    this.port = port;
  }

  static byte[] search(String body) {
    return ("POST /search HTTP/1.1\r\nHost: localhost\r\n" + LENGTH + body.getBytes(UTF_8).length
        + "\r\n\r\n" + body).getBytes(UTF_8);
  }

  /** Returns whether the whole answer came, and with status 200. */
  boolean exchange(byte[] request) {
    try {
      if (socket == null) {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(TIMEOUT_MILLIS);
        in = new BufferedInputStream(socket.getInputStream());
      }
      socket.getOutputStream().write(request);
      boolean good = line().startsWith("HTTP/1.1 200 ");
      long length = -1;
      for (String header = line(); !header.isEmpty(); header = line()) {
        length = header.startsWith(LENGTH) ? Long.parseLong(header.substring(LENGTH.length()))
            : length;
      }
      in.skipNBytes(length);
      return good && length > 0;
    } catch (IOException e) {
      socket = null;
      return false;
    }
  }

  private String line() throws IOException {
    var line = new StringBuilder();
    for (int next = in.read(); next != '\n'; next = in.read()) {
      if (next == -1) {
        throw new EOFException();
      }
      line.append((char) next);
    }
    return line.toString().strip();
  }
}
