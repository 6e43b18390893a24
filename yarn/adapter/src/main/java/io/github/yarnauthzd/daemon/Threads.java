package io.github.yarnauthzd.daemon;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Background threads that neither keep the ResourceManager alive nor bring it down. */
public final class Threads {
  private static final Logger LOG = LoggerFactory.getLogger(Threads.class);

  /** Work that is simply tried again when the daemon is unavailable. */
  public interface Chore {
    void run() throws UnavailableException;
  }

  private Threads() {}

  /** One thread. */
  public static ScheduledExecutorService named(String name) {
    return Executors.newSingleThreadScheduledExecutor(
        task -> {
          Thread thread = new Thread(task, "authzd " + name);
          thread.setDaemon(true);
          return thread;
        });
  }

  /** Runs a chore again and again, until the returned executor is shut down. */
  public static ScheduledExecutorService repeat(String name, long pauseMillis, Chore chore) {
    ScheduledExecutorService executor = named(name);
    Runnable guarded =
        () -> {
          try {
            chore.run();
          } catch (UnavailableException e) {
            LOG.debug("authzd {}: {}", name, e.detail()); // the breaker tells of an outage, once
          } catch (RuntimeException | LinkageError e) {
            LOG.error("authzd {} failed", name, e);
          }
        };
    executor.scheduleWithFixedDelay(guarded, pauseMillis, pauseMillis, TimeUnit.MILLISECONDS);
    return executor;
  }
}
