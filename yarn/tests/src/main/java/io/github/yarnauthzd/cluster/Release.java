package io.github.yarnauthzd.cluster;

import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.util.VersionUtil;

/** The Hadoop release that the tests run on. */
public final class Release {
  private Release() {}

  public static boolean isBefore(String version) {
    return VersionUtil.compareVersions(VersionInfo.getVersion(), version) < 0;
  }

  /** Before 3.3, the ResourceManager knows a queue by its short name only. */
  public static boolean hasShortQueueNames() {
    return isBefore("3.3.0");
  }

  /** The name by which a client asks this release for the queue at a path. */
  public static String queueName(String path) {
    return hasShortQueueNames() ? path.substring(path.lastIndexOf('.') + 1) : path;
  }

  /** The path in {@link Example}'s tree of a queue that this release has reported. */
  static String queuePath(String reported) {
    if (!hasShortQueueNames()) {
      return reported;
    }
    return (Example.isConfigured(reported) ? "root." : "root.users.") + reported;
  }
}
