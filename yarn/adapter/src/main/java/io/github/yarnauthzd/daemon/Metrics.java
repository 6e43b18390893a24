package io.github.yarnauthzd.daemon;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.metrics2.MetricsCollector;
import org.apache.hadoop.metrics2.MetricsRecordBuilder;
import org.apache.hadoop.metrics2.MetricsSource;
import org.apache.hadoop.metrics2.MetricsSystem;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.metrics2.lib.Interns;
import org.apache.hadoop.metrics2.lib.MetricsRegistry;
import org.apache.hadoop.metrics2.lib.MutableCounterLong;
import org.apache.hadoop.metrics2.lib.MutableStat;

/** The adapter's figures, among the ResourceManager's own. docs/availability.md lists them. */
final class Metrics implements MetricsSource {
  private static final String NAME = "Authzd";

  private final MetricsRegistry registry = new MetricsRegistry(NAME).setContext("yarn");
  private final MutableStat calls =
      registry.newStat("Calls", "calls for one decision, with any wait", "Ops", "Micros", false);
  private final MutableCounterLong allowed = counter("Allowed", "Decisions that allowed");
  private final MutableCounterLong refused = counter("Refused", "Decisions that refused");
  private final MutableCounterLong failed = counter("Failed", "Requests that got no decision");
  private final MutableCounterLong failedOver =
      counter("FailedOver", "Calls that another daemon than the first answered");
  private final List<Endpoint> endpoints;
  private final GracePeriod grace;

  Metrics(List<Endpoint> endpoints, GracePeriod grace) {
    this.endpoints = endpoints;
    this.grace = grace;
  }

  /** Hadoop forgets its sources at each failover, so each new scheduler has this called. */
  synchronized void register() {
    MetricsSystem system = DefaultMetricsSystem.instance();
    if (system.getSource(NAME) == null) {
      system.register(NAME, "The adapter's calls to authzd", this);
    }
  }

  void called(long nanos) {
    calls.add(TimeUnit.NANOSECONDS.toMicros(nanos));
  }

  void decided(Decision decision) {
    if (decision.allowed()) {
      allowed.incr();
    } else if (decision.failed()) {
      failed.incr();
    } else {
      refused.incr();
    }
  }

  void answeredBy(Endpoint endpoint) {
    if (endpoint != endpoints.get(0)) {
      failedOver.incr();
    }
  }

  @Override
  public void getMetrics(MetricsCollector collector, boolean all) {
    MetricsRecordBuilder record = collector.addRecord(registry.info());
    registry.snapshot(record, all);
    long up = endpoints.stream().filter(Endpoint::isUp).count();
    int outage = up == 0 || grace.inOutage() ? 1 : 0;
    record.addGauge(Interns.info("Outage", "1 while new work can't be decided"), outage);
    record.addGauge(Interns.info("DaemonsUp", "Daemons that answer"), up);
    record.addGauge(Interns.info("Waiting", "Callers that wait for a daemon"), grace.waiting());
  }

  private MutableCounterLong counter(String name, String description) {
    return registry.newCounter(name, description, 0L);
  }
}
