package io.github.yarnauthzd.quota;

import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/** Lets one request at a time use each counter. */
final class Claims {
  private final Set<String> claimed = new HashSet<>();

  /** Claims all the counters in one step, so that two requests cannot wait for each other. */
  synchronized void take(Set<String> counters) throws InterruptedException {
    while (!Collections.disjoint(claimed, counters)) {
      wait();
    }
    claimed.addAll(counters);
  }

  synchronized void release(Set<String> counters) {
    if (claimed.removeAll(counters)) {
      notifyAll();
    }
  }
}
