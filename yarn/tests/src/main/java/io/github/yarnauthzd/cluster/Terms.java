package io.github.yarnauthzd.cluster;

import java.text.ParseException;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.util.Times;

/** What an application runs under, as its report shows. A lifetime of 0 is unlimited. */
public record Terms(String queue, int priority, long lifetimeSeconds) {
  public static Terms of(ApplicationReport report) throws ParseException {
    long expiry = expiry(report);
    long seconds = expiry == 0 ? 0 : secondsUntil(expiry, report);
    String queue = Release.queuePath(report.getQueue());
    return new Terms(queue, report.getPriority().getPriority(), seconds);
  }

  /**
   * The lifetime that ends at an expiry, rounded up to ten seconds. A life counts from submission,
   * and a report has only the start time, which is a moment later.
   */
  static long secondsUntil(long expiry, ApplicationReport report) {
    return 10 * (long) Math.ceil((expiry - report.getStartTime()) / 10_000.0);
  }

  /** Milliseconds since 1970, or 0 for never. */
  public static long expiry(ApplicationReport report) throws ParseException {
    String time =
        report.getApplicationTimeouts().get(ApplicationTimeoutType.LIFETIME).getExpiryTime();
    return time.equals("UNLIMITED") ? 0 : Times.parseISO8601ToLocalTimeInMillis(time);
  }

  @Override
  public String toString() {
    String life = lifetimeSeconds == 0 ? "no limit" : lifetimeSeconds + " s";
    return "%s, priority %d, %s".formatted(queue, priority, life);
  }
}
