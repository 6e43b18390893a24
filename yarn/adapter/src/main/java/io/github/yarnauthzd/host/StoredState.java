package io.github.yarnauthzd.host;

import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the adapter keeps about an application across a restart. It is held in the scheduling
 * properties of the submission, which Hadoop stores, and which a stock ResourceManager ignores.
 */
public final class StoredState {
  /** The full path of the queue, for where Hadoop has stored only its short name. */
  public static final String QUEUE = "queue";

  private static final Logger LOG = LoggerFactory.getLogger(StoredState.class);
  private static final String PREFIX = "authzd.";

  private StoredState() {}

  /** Drops what a client has put under the adapter's names. */
  public static void clear(ApplicationSubmissionContext submission) {
    submission.getApplicationSchedulingPropertiesMap().keySet().removeIf(k -> k.startsWith(PREFIX));
  }

  /** The value, or the empty string. */
  public static String get(ApplicationSubmissionContext submission, String key) {
    synchronized (submission) { // as Hadoop's methods are, one of which serializes the map
      return submission.getApplicationSchedulingPropertiesMap().getOrDefault(PREFIX + key, "");
    }
  }

  /** Sets a value, which is stored when the application next is. The empty string removes it. */
  public static void put(ApplicationSubmissionContext submission, String key, String value) {
    synchronized (submission) {
      Map<String, String> properties = submission.getApplicationSchedulingPropertiesMap();
      if (value.isEmpty()) {
        properties.remove(PREFIX + key);
      } else {
        properties.put(PREFIX + key, value);
      }
    }
  }

  /** Stores an unfinished application as it is now. */
  public static void save(RMContext context, RMApp app) {
    try {
      manager(context).updateApplicationTimeout(app, new HashMap<>()); // an update of nothing
    } catch (YarnException e) { // the change has been made, and Hadoop reacts to a failing store
      LOG.warn("Could not store {} again", app.getApplicationId(), e);
    }
  }

  /** A scheduler cannot reach the real manager, but its updates need none of that one's state. */
  public static RMAppManager manager(RMContext context) {
    return new RMAppManager(
        context, context.getScheduler(), null, null, context.getYarnConfiguration());
  }
}
