package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.host.Caller;
import java.util.concurrent.TimeUnit;

/**
 * Tells a listing, which Hadoop does not announce, by its run of new questions from one caller on
 * one thread.
 */
final class Streak {
  private static final int LENGTH = 4;
  private static final long GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private Caller caller;
  private long lastAt;
  private int length;

  /** Counts a new question, and reports whether it is the one that makes the run a listing. */
  boolean completedBy(Caller asker) {
    long now = System.nanoTime();
    length = asker.equals(caller) && now - lastAt < GAP_NANOS ? length + 1 : 1;
    caller = asker;
    lastAt = now;
    return length == LENGTH;
  }
}
