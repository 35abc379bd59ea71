package rankloop.server.events;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import rankloop.server.store.FolderStore;
import rankloop.server.store.Layout;

/**
 * One file of a spool, named {@code DAY.UNIQUE.jsonl}. Whoever holds its lock owns it. The system
 * drops a dead process's locks, so a file that can be locked was left behind.
 */
final class Segment {
  private static final Pattern NAME =
      Pattern.compile("\\d{4}-\\d\\d-\\d\\d\\.[\\p{XDigit}-]{36}\\.jsonl");
  private static final int BLOCK = 64 << 10;
  // Closing any channel to a file drops the whole process's lock on it, so none is opened twice.
  private static final Set<String> OPEN = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel channel;
  // The bytes that are whole lines.
  private volatile long length;
  // The bytes that are surely on the disk. Only the thread that syncs touches it.
  private long synced;

  private Segment(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  /** Makes an empty segment. It gets its name once it is locked, so no other host can take it. */
  static Segment create(Path folder) throws IOException {
    Files.createDirectories(folder);
    String name = LocalDate.now(ZoneOffset.UTC) + "." + UUID.randomUUID() + ".jsonl";
    Path unnamed = folder.resolve("." + name);
    var segment =
        new Segment(folder.resolve(name), FileChannel.open(unnamed, CREATE_NEW, READ, WRITE));
    OPEN.add(name);
    try {
      segment.channel.lock();
      Files.move(unnamed, segment.file, StandardCopyOption.ATOMIC_MOVE);
      FolderStore.sync(folder);
      return segment;
    } catch (IOException e) {
      segment.delete();
      Files.deleteIfExists(unnamed);
      throw e;
    }
  }

  /** Takes over a file, if it is a segment and nobody owns it. A cut-off last line is left out. */
  static Optional<Segment> adopt(Path file) throws IOException {
    String name = file.getFileName().toString();
    if (!NAME.matcher(name).matches() || !OPEN.add(name)) {
      return Optional.empty();
    }
    Segment segment = null;
    boolean adopted = false;
    try {
      segment = new Segment(file, FileChannel.open(file, READ, WRITE));
      if (segment.channel.tryLock() != null) {
        segment.length = segment.endOfLastLine();
        adopted = true;
      }
      return adopted ? Optional.of(segment) : Optional.empty();
    } catch (NoSuchFileException e) {
      // Another host has shipped it meanwhile.
      return Optional.empty();
    } finally {
      if (segment == null) {
        OPEN.remove(name);
      } else if (!adopted) {
        segment.release();
      }
    }
  }

  long length() {
    return length;
  }

  /** Returns its key in the store, which is fixed, so that shipping it twice does no harm. */
  String key() {
    String[] dayAndName = file.getFileName().toString().split("\\.", 2);
    return Layout.events(dayAndName[0], dayAndName[1]);
  }

  /** Adds all of the lines or none. They then outlive the process, but not yet the machine. */
  void append(List<byte[]> lines) throws IOException {
    long end = length;
    try {
      for (byte[] bytes : lines) {
        for (var buffer = ByteBuffer.wrap(bytes); buffer.hasRemaining(); ) {
          end += channel.write(buffer, end);
        }
      }
    } catch (IOException e) {
      channel.truncate(length);
      throw e;
    }
    length = end;
  }

  /** Returns once the bytes up to {@code end} are on the disk. Lines may be added meanwhile. */
  void sync(long end) throws IOException {
    if (synced < end) {
      long written = length;
      channel.force(false);
      synced = written;
    }
  }

  /** Compresses in memory, so that a host with a full disk can still ship and so free it. */
  byte[] compress() throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(bytes, BLOCK) {
      {
        def.setLevel(Deflater.BEST_SPEED);
      }
    }) {
      for (long start = 0; start < length; start += BLOCK) {
        gzip.write(read(start, Math.min(length, start + BLOCK)));
      }
    }
    return bytes.toByteArray();
  }

  void delete() throws IOException {
    try {
      Files.deleteIfExists(file);
    } finally {
      release();
    }
  }

  /** Gives the file up, for any host to ship. */
  void release() throws IOException {
    try {
      channel.close();
    } finally {
      OPEN.remove(file.getFileName().toString());
    }
  }

  private long endOfLastLine() throws IOException {
    for (long end = channel.size(); end > 0; end -= BLOCK) {
      long start = Math.max(0, end - BLOCK);
      byte[] block = read(start, end);
      for (int i = block.length; i > 0; i--) {
        if (block[i - 1] == '\n') {
          return start + i;
        }
      }
    }
    return 0;
  }

  private byte[] read(long start, long end) throws IOException {
    var buffer = ByteBuffer.allocate((int) (end - start));
    while (buffer.hasRemaining()) {
      if (channel.read(buffer, start + buffer.position()) == -1) {
        throw new IOException(file + " was cut short by another program");
      }
    }
    return buffer.array();
  }
}
