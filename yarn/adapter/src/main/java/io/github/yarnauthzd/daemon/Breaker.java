package io.github.yarnauthzd.daemon;

import java.util.function.Consumer;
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

  private final String name;
  private final Consumer<Boolean> onChange;
  private volatile int failures;
  private volatile UnavailableException lastFailure;

  /** The listener hears false at the start of each outage, and true at its end. */
  Breaker(String name, Consumer<Boolean> onChange) {
    this.name = name;
    this.onChange = onChange;
  }

  /** Whether the latest call has failed. */
  boolean isFailing() {
    return failures > 0;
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
      LOG.info("authzd answers again at {}", name);
      failures = 0;
      onChange.accept(true);
    }
  }

  private synchronized void failed(UnavailableException e) {
    if (failures == 0 || !e.getMessage().equals(lastFailure.getMessage())) {
      LOG.error("{} (at {})", e.detail(), name);
      onChange.accept(false);
    }
    lastFailure = e;
    failures = Math.min(failures + 1, FAILURES_TO_OPEN);
  }
}
