package io.github.yarnauthzd.daemon;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.http.HttpServer2;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.ipc.StandbyException;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Lets callers wait through the start of an outage. At most half of a server's threads wait, so the
 * ResourceManager goes on answering other calls. The rest, and later callers, are told to retry.
 */
final class GracePeriod {
  private static final int JETTY_DEFAULT_THREADS = 200;
  private static final long FIRST_PAUSE_MILLIS = 25;
  private static final long LONGEST_PAUSE_MILLIS = 500;

  private final long periodNanos;
  private final Semaphore rpcThreads;
  private final Semaphore webThreads;
  private final AtomicInteger waiting = new AtomicInteger();
  private volatile boolean inOutage;
  private long outageBegan;
  private long lastFailure;

  GracePeriod(Configuration conf) {
    periodNanos = TimeUnit.MILLISECONDS.toNanos(Settings.graceMillis(conf));
    int rpc =
        conf.getInt(
            YarnConfiguration.RM_CLIENT_THREAD_COUNT,
            YarnConfiguration.DEFAULT_RM_CLIENT_THREAD_COUNT);
    int web = conf.getInt(HttpServer2.HTTP_MAX_THREADS_KEY, -1);
    rpcThreads = new Semaphore(rpc / 2);
    webThreads = new Semaphore((web > 0 ? web : JETTY_DEFAULT_THREADS) / 2);
  }

  /** Makes attempts until one does not fail, or this caller may wait no longer. */
  Decision decide(Supplier<Decision> attempt) {
    Decision decision = attempt.get();
    if (decision.failed()) {
      decision = retry(attempt, decision);
    }
    if (decision.failed()) {
      noteFailure();
    } else {
      endOutage();
      if (!Thread.currentThread().isInterrupted()) {
        return decision;
      }
      // A failover began during the call. If a submission went on, Hadoop would store it as failed,
      // and the next ResourceManager would give that state to the client's retry.
      decision = Decision.of(false, "provider_error", "the ResourceManager is stopping");
    }
    // Every Hadoop client retries this for as long as it would wait for a failover. With HA, and
    // before Hadoop 3.4 also without, it retries a RetriableException only once.
    return decision.retriedBy(StandbyException::new);
  }

  /** How many callers are waiting now. */
  int waiting() {
    return waiting.get();
  }

  /** Whether the latest request that could wait has failed, or is failing. */
  boolean inOutage() {
    return inOutage;
  }

  void endOutage() {
    inOutage = false;
  }

  private Decision retry(Supplier<Decision> attempt, Decision failure) {
    long deadline = noteFailure();
    Semaphore threads = Server.isRpcInvocation() ? rpcThreads : webThreads;
    if (!threads.tryAcquire()) {
      return failure;
    }
    waiting.incrementAndGet();
    Decision decision = failure;
    try {
      long pause = FIRST_PAUSE_MILLIS;
      while (decision.failed() && deadline - System.nanoTime() > 0) {
        Thread.sleep(pause);
        pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
        decision = attempt.get();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // the ResourceManager is stopping
    } finally {
      waiting.decrementAndGet();
      threads.release();
    }
    return decision;
  }

  // Returns when the period ends. After a period with no failure, the next one begins a new outage.
  private synchronized long noteFailure() {
    long now = System.nanoTime();
    if (!inOutage || now - lastFailure > periodNanos) {
      outageBegan = now;
    }
    inOutage = true;
    lastFailure = now;
    return outageBegan + periodNanos;
  }
}
