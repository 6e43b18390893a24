package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ipc.StandbyException;
import org.junit.jupiter.api.Test;

class GracePeriodTest {
  @Test
  void aCallThatAFailoverInterruptsIsLeftToTheClientsRetry() {
    GracePeriod grace = new GracePeriod(new Configuration(false));
    Decision decision =
        grace.decide(
            () -> {
              Thread.currentThread().interrupt();
              return Decision.of(true, "acl_granted", "allowed");
            });
    assertTrue(Thread.interrupted(), "the handler must still see that it has to stop");
    assertFalse(decision.allowed());
    assertInstanceOf(StandbyException.class, decision.retriable("refused").orElse(null));
    assertFalse(grace.inOutage(), "the daemon has answered");
  }
}
