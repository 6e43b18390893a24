package io.github.yarnauthzd.entitle;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.ManagedParentQueue;

/** The capacity in a parent's leaf-queue-template, in the forms that Hadoop gives no number for. */
final class Template {
  private static final String TEMPLATE = "leaf-queue-template.";
  private static final Pattern PERCENT_IN_LIST = Pattern.compile("=\\s*(\\d+(?:\\.\\d+)?)\\s*%");
  private static final Pattern ABSOLUTE_IN_LIST =
      Pattern.compile("=\\s*[\\d.]+\\s*([kKMGTP]i?)?\\s*[,\\]]");

  private Template() {}

  /**
   * Whether the template is a fixed share of its parent. A weight is not, and nor are absolute
   * resources under a parent whose own are not.
   */
  static boolean isShare(Configuration conf, ManagedParentQueue parent) {
    String capacity = capacity(parent, "");
    if (!capacity.startsWith("[")) {
      return !capacity.endsWith("w");
    }
    return PERCENT_IN_LIST.matcher(capacity).find()
        || ABSOLUTE_IN_LIST.matcher(capacity).find()
            && ABSOLUTE_IN_LIST.matcher(conf.get(prefix(parent) + "capacity", "")).find();
  }

  /** Whether the capacity for a label is a list of resources, as in [memory=50%,vcores=25%]. */
  static boolean isList(ManagedParentQueue parent, String label) {
    return capacity(parent, label).startsWith("[");
  }

  /** A leaf's share of its parent, in percent. A list counts by its largest share. */
  static double percent(ManagedParentQueue parent, String label) {
    double known = 100.0 * parent.getLeafQueueTemplate().getQueueCapacities().getCapacity(label);
    double share = Double.isFinite(known) ? known : 0;
    for (Matcher listed = PERCENT_IN_LIST.matcher(capacity(parent, label)); listed.find(); ) {
      share = Math.max(share, Double.parseDouble(listed.group(1)));
    }
    return Math.min(100, share);
  }

  private static String capacity(ManagedParentQueue parent, String label) {
    String key = label.isEmpty() ? "capacity" : "accessible-node-labels." + label + ".capacity";
    Configuration template = parent.getLeafQueueTemplate().getLeafQueueConfigs();
    return template.getTrimmed(prefix(parent) + TEMPLATE + key, "");
  }

  private static String prefix(ManagedParentQueue parent) {
    return CapacitySchedulerConfiguration.PREFIX + parent.getQueuePath() + ".";
  }
}
