package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class BreakerTest {
  private final AtomicInteger changes = new AtomicInteger();
  private final Breaker breaker = new Breaker("test", up -> changes.incrementAndGet());

  @Test
  void opensAfterFailuresInARowAndOnlyAProbeClosesIt() throws Exception {
    failTimes(Breaker.FAILURES_TO_OPEN);
    UnavailableException open =
        assertThrows(UnavailableException.class, () -> breaker.call(() -> "never asked"));
    assertEquals("down", open.getMessage());
    assertEquals(1, changes.get());

    assertEquals("up", breaker.probe(() -> "up"));
    assertEquals("up", breaker.call(() -> "up"));
    assertEquals(2, changes.get());
  }

  @Test
  void aSuccessStartsTheCountAgain() throws Exception {
    for (int round = 0; round < 3; round++) {
      failTimes(Breaker.FAILURES_TO_OPEN - 1);
      assertEquals("up", breaker.call(() -> "up"));
    }
  }

  private void failTimes(int times) {
    Breaker.Call<String> down =
        () -> {
          throw new UnavailableException("down", null);
        };
    for (int i = 0; i < times; i++) {
      assertThrows(UnavailableException.class, () -> breaker.call(down));
    }
  }
}
