package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Events that must reach the audit log, kept on disk until they have. Each is a file of its own,
 * which appears whole or not at all, so there is nothing to repair after a crash.
 */
public final class Spool {
  private static final Logger LOG = LoggerFactory.getLogger(Spool.class);
  private static final int VERSION = 1;
  private static final int MAX_EVENTS = 100_000;

  /** Takes an event, or reports false if it never will. */
  public interface Recorder {
    boolean record(JsonNode event) throws UnavailableException;
  }

  private final Path dir;
  private final AtomicInteger waiting = new AtomicInteger();

  /** Opens a folder, with whatever an earlier run left in it. */
  public Spool(Path dir) {
    this.dir = dir;
    try {
      Files.createDirectories(dir);
      // Whoever can write here can write to the audit log. This fails unless we own the folder.
      Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwx------"));
      waiting.set(files().size());
    } catch (IOException e) {
      throw new IllegalArgumentException("cannot use " + Settings.SPOOL_DIR + ": " + e, e);
    }
  }

  /** Keeps an event. Where it cannot, the event goes to the ResourceManager's own log. */
  public void add(JsonNode event) {
    ObjectNode content = Json.object().put("version", VERSION);
    content.set("event", event);
    long millis = Instant.parse(event.get("time").asText()).toEpochMilli();
    String name = String.format("%015d-%s", millis, event.get("id").asText());
    try {
      if (waiting.get() >= MAX_EVENTS) {
        throw new IOException(MAX_EVENTS + " events are waiting already");
      }
      Path draft = dir.resolve(name + ".tmp");
      try (FileOutputStream out = new FileOutputStream(draft.toFile())) {
        out.write(Json.bytes(content));
        out.getFD().sync();
      }
      Files.move(draft, dir.resolve(name + ".json"), StandardCopyOption.ATOMIC_MOVE);
      waiting.incrementAndGet();
    } catch (IOException e) {
      LOG.error("This event will not reach authzd's audit log ({}): {}", e, event);
    }
  }

  /** Hands over the events, oldest first. One that cannot be handed over is set aside. */
  public void drain(Recorder recorder) throws UnavailableException {
    if (waiting.get() == 0) {
      return;
    }
    try {
      for (Path file : files()) {
        JsonNode event = read(file);
        if (event != null && recorder.record(event)) {
          Files.delete(file);
        } else {
          Path aside = Files.move(file, file.resolveSibling(file.getFileName() + ".refused"));
          LOG.error("An event did not reach authzd's audit log, and is kept in {}", aside);
        }
        waiting.decrementAndGet();
      }
    } catch (IOException e) {
      LOG.error("Cannot empty {}: {}", dir, e.toString());
    }
  }

  private static JsonNode read(Path file) {
    try {
      JsonNode content = Json.parse(Files.readAllBytes(file));
      int version = content.path("version").asInt();
      if (version != VERSION) {
        throw new IOException("it has version " + version + ", and this adapter reads " + VERSION);
      }
      return content.get("event");
    } catch (IOException e) {
      LOG.error("Cannot read {}: {}", file, e.getMessage());
      return null;
    }
  }

  private List<Path> files() throws IOException {
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> stream = Files.newDirectoryStream(dir, "*.json")) {
      stream.forEach(files::add);
    }
    Collections.sort(files);
    return files;
  }
}
