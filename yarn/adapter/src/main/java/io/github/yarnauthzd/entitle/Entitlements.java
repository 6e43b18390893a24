package io.github.yarnauthzd.entitle;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.yarnauthzd.daemon.Daemon;
import io.github.yarnauthzd.daemon.Threads;
import io.github.yarnauthzd.daemon.UnavailableException;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows the daemon each parent now and then, and applies all of its changes or none. It runs on a
 * thread of its own, since turning on Hadoop's monitors can turn on preemption with them.
 */
public final class Entitlements {
  private static final Logger LOG = LoggerFactory.getLogger(Entitlements.class);
  private static final String MONITOR = "yarn.resourcemanager.monitor.capacity.queue-";

  private final CapacityScheduler scheduler;
  private final Lock schedulerLock;
  private final Daemon daemon;
  // Both change only under the scheduler's lock.
  private final Map<String, Ledger> ledgers = new ConcurrentHashMap<>();
  private final AtomicLong refreshes = new AtomicLong();
  private ScheduledExecutorService monitor;

  public Entitlements(CapacityScheduler scheduler, Lock schedulerLock, Daemon daemon) {
    this.scheduler = scheduler;
    this.schedulerLock = schedulerLock;
    this.daemon = daemon;
  }

  /** Gives recovered leaves their capacity back, even if the daemon is down, and starts to ask. */
  public void start() {
    schedulerLock.lock();
    try {
      Map<String, Work> work = Work.survey(scheduler);
      parents().forEach(parent -> ledgers.put(parent.path(), parent.reconstruct(work)));
      restore();
    } finally {
      schedulerLock.unlock();
    }
    Configuration conf = scheduler.getConfiguration();
    long hadoops = conf.getLong(MONITOR + "management.monitoring-interval", 1_500);
    long interval = conf.getLong(MONITOR + "entitlement.monitoring_interval", hadoops);
    monitor = Threads.repeat("entitlements", Math.max(interval, 1), this::review);
  }

  public void stop() {
    if (monitor != null) {
      monitor.shutdown();
    }
  }

  /** Puts back what a refresh has zeroed. The caller holds the scheduler's lock. */
  public void restore() {
    Map<String, Ledger> before = new HashMap<>(ledgers);
    ledgers.clear();
    List<Parent> parents = parents();
    for (Parent parent : parents) {
      apply(parent, before.getOrDefault(parent.path(), Ledger.EMPTY).retain(parent.leaves()));
    }
    if (!parents.isEmpty()) {
      recalculate();
    }
    refreshes.incrementAndGet(); // last, so that a round that saw any of this is stale
  }

  private void review() throws UnavailableException {
    long version = refreshes.get();
    List<Parent> parents = parents();
    Map<String, Work> work = parents.isEmpty() ? Collections.emptyMap() : Work.survey(scheduler);
    for (Parent parent : parents) {
      Ledger ledger = ledgers.getOrDefault(parent.path(), Ledger.EMPTY).retain(parent.leaves());
      try {
        JsonNode changes =
            daemon.entitlements(parent.snapshot(version, ledger, work)).path("changes");
        if (changes.size() > 0) {
          commit(parent, ledger.with(changes, parent.leaves()), changes, version, work);
        }
      } catch (IllegalArgumentException e) {
        LOG.warn("The entitlements under {} stay as they are: {}", parent.path(), e.getMessage());
      }
    }
  }

  private void commit(
      Parent parent, Ledger next, JsonNode changes, long version, Map<String, Work> seen) {
    schedulerLock.lock();
    try {
      Map<String, Work> now = Work.survey(scheduler);
      boolean stale = version != refreshes.get();
      for (JsonNode change : changes) {
        String leaf = change.path("queue").asText();
        stale |= now.containsKey(leaf) && !seen.containsKey(leaf); // no longer idle
      }
      if (!stale) {
        apply(parent, next);
        recalculate();
        LOG.info("New entitlements under {}: {}", parent.path(), changes);
      }
    } finally {
      schedulerLock.unlock();
    }
  }

  private void apply(Parent parent, Ledger ledger) {
    try {
      parent.apply(ledger);
      ledgers.put(parent.path(), ledger);
    } catch (IOException | YarnException e) {
      LOG.error("The scheduler refused the entitlements under {}", parent.path(), e);
    }
  }

  // Works out the leaves' limits anew, which lets their waiting applications start.
  private void recalculate() {
    Resource cluster = scheduler.getClusterResource();
    scheduler.getRootQueue().updateClusterResource(cluster, new ResourceLimits(cluster));
  }

  private List<Parent> parents() {
    return Parent.under(scheduler.getRootQueue());
  }
}
