package io.github.yarnauthzd.shadow;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Daemon;
import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.daemon.Events;
import io.github.yarnauthzd.daemon.Json;
import io.github.yarnauthzd.daemon.Threads;
import io.github.yarnauthzd.daemon.UnavailableException;
import io.github.yarnauthzd.host.Requests;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the ResourceManager has decided, on its way to the daemon. */
final class Observations {
  private static final Logger LOG = LoggerFactory.getLogger(Observations.class);
  private static final int MAX_WAITING = 50_000;
  private static final int BATCH = 250;
  private static final int PAUSE_MILLIS = 200;

  private final Daemon daemon;
  private final BlockingQueue<ObjectNode> waiting = new LinkedBlockingQueue<>(MAX_WAITING);
  private final AtomicLong dropped = new AtomicLong();
  private final List<ObjectNode> batch = new ArrayList<>(); // kept while the daemon is unavailable
  private long unreported;
  private UUID reportId;

  Observations(Daemon daemon) {
    this.daemon = daemon;
    Threads.repeat("shadow", PAUSE_MILLIS, this::send);
  }

  static ObjectNode outcome(boolean allowed) {
    return Json.object().put("allowed", allowed);
  }

  static ObjectNode refusal(String message) {
    return Decision.of(false, "host_refused", String.valueOf(message)).toJson();
  }

  void add(long millis, ObjectNode request, ObjectNode outcome) {
    if (!waiting.offer(Events.of(Events.SHADOW, millis, request, outcome))) {
      dropped.incrementAndGet();
    }
  }

  void add(ObjectNode request, ObjectNode outcome) {
    add(System.currentTimeMillis(), request, outcome);
  }

  private void send() throws UnavailableException {
    while (fill()) {
      if (!daemon.record(batch)) { // one is at fault, and the others should not be lost with it
        int refused = 0;
        for (ObjectNode event : batch) {
          if (!daemon.record(Collections.singletonList(event))) {
            refused++;
          }
        }
        dropped.addAndGet(refused);
      }
      batch.clear();
      reportDropped();
    }
    reportDropped();
  }

  // A count keeps its id until the daemon has it, so that it is recorded once.
  private void reportDropped() throws UnavailableException {
    if (unreported == 0) {
      unreported = dropped.getAndSet(0);
      reportId = UUID.randomUUID();
    }
    if (unreported > 0) {
      daemon.recordNotCompared(reportId, unreported);
      LOG.warn("{} decisions were not compared: authzd could not take them", unreported);
      unreported = 0;
    }
  }

  private boolean fill() {
    while (batch.size() < BATCH && !waiting.isEmpty()) {
      ObjectNode event = waiting.remove();
      try {
        Requests.addGroups((ObjectNode) event.get("request"));
      } catch (UnavailableException e) {
        LOG.warn("Enforcing, authzd would refuse a request because {}", e.getMessage());
        event.put("groups_unknown", true);
      }
      batch.add(event);
    }
    return !batch.isEmpty();
  }
}
