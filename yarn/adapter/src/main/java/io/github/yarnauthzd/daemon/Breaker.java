package io.github.yarnauthzd.daemon;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A circuit breaker. After a few failures in a row, calls fail at once until a probe gets through.
 * Only a background thread probes, so a daemon that hangs holds none of the ResourceManager's.
 */
final class Breaker {
  private static final Logger LOG = LoggerFactory.getLogger(Breaker.class);
  static final int FAILURES_TO_OPEN = 3;

  interface Call<T> {
    T run() throws UnavailableException;
  }

  private final Runnable onChange;
  private volatile int failures;
  private volatile UnavailableException lastFailure;

  /** The listener hears of the start and the end of each outage. */
  Breaker(Runnable onChange) {
    this.onChange = onChange;
  }

  <T> T call(Call<T> call) throws UnavailableException {
    if (failures >= FAILURES_TO_OPEN) {
      throw lastFailure;
    }
    return probe(call);
  }

  /** Makes the call even if the breaker is open, and closes it on success. */
  <T> T probe(Call<T> call) throws UnavailableException {
    try {
      T result = call.run();
      if (failures > 0) {
        recovered();
      }
      return result;
    } catch (UnavailableException e) {
      failed(e);
      throw e;
    }
  }

  private synchronized void recovered() {
    if (failures > 0) {
      LOG.info("authzd answers again");
      failures = 0;
      onChange.run();
    }
  }

  private synchronized void failed(UnavailableException e) {
    if (failures == 0 || !e.getMessage().equals(lastFailure.getMessage())) {
      LOG.error(e.detail());
      onChange.run();
    }
    lastFailure = e;
    failures = Math.min(failures + 1, FAILURES_TO_OPEN);
  }
}
