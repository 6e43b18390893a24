package io.github.yarnauthzd.cluster;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;

/** Waits for what another process does in its own time. */
public final class Await {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Await() {}

  public static void until(String what, Callable<Boolean> condition) throws Exception {
    equal(what, true, condition);
  }

  public static <T> void equal(String what, T expected, Callable<T> actual) throws Exception {
    Instant deadline = Instant.now().plus(PATIENCE);
    for (T seen = actual.call(); !expected.equals(seen); seen = actual.call()) {
      if (Instant.now().isAfter(deadline)) {
        throw new AssertionError("%s: want %s, saw %s".formatted(what, expected, seen));
      }
      Thread.sleep(20);
    }
  }
}
