package io.github.yarnauthzd.cluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** The cluster that the demo, the tests and the benchmark start from. */
public final class Example {
  static final String CORE =
      """
      hadoop.user.group.static.mapping.overrides=yarn=hadoop;admin=staff;olga=staff,oncall;\
      maria=analysts,staff;jacob=analysts,staff;erin=data-eng,staff;quinn=queue-admins,staff;\
      mallory=guests;hive=services;ann=students;bob=students;cy=students;dr.who=
      hadoop.proxyuser.hive.hosts=*
      hadoop.proxyuser.hive.users=*
      hadoop.http.authentication.simple.anonymous.allowed=true
      """;

  static final String YARN =
      """
      yarn.resourcemanager.hostname=127.0.0.1
      yarn.resourcemanager.bind-host=127.0.0.1
      authzd.grace-period=0s
      yarn.acl.enable=true
      yarn.admin.acl=admin
      yarn.cluster.max-application-priority=12
      yarn.resourcemanager.application-timeouts.monitor.interval-ms=100
      yarn.resourcemanager.monitor.capacity.queue-entitlement.monitoring_interval=200
      yarn.resourcemanager.application-tag-based-placement.enable=true
      yarn.resourcemanager.application-tag-based-placement.username.whitelist=hive
      yarn.am.liveness-monitor.expiry-interval-ms=7200000
      yarn.client.application-client-protocol.poll-interval-ms=5
      yarn.resourcemanager.connect.retry-interval.ms=100
      yarn.resourcemanager.connect.max-wait.ms=60000
      """;

  static final String QUEUES =
      """
      root.queues=default,etl,short,brief,users
      root.acl_submit_applications=\s
      root.acl_administer_queue= queue-admins
      priority-acls=[user=maria,jacob max-priority=4 default-priority=3][user=* max-priority=2]
      root.default.capacity=30
      root.default.acl_submit_applications=hive staff
      root.default.maximum-application-lifetime=36000
      root.etl.capacity=20
      root.etl.acl_submit_applications=~hive data-eng
      root.short.capacity=5
      root.short.acl_submit_applications= staff
      root.short.maximum-application-lifetime=3600
      root.short.priority-acls=[user=* max-priority=1]
      root.brief.capacity=5
      root.brief.acl_submit_applications= staff
      root.brief.maximum-application-lifetime=3
      root.users.capacity=40
      root.users.acl_submit_applications=hive students
      root.users.auto-create-child-queue.enabled=true
      root.users.leaf-queue-template.capacity=50
      queue-mappings=u:ann:users.ann,u:bob:users.bob,u:cy:users.cy
      """;

  /** Added to yarn-site.xml, it keeps applications across a restart. */
  public static final String RECOVERY =
      """
      yarn.resourcemanager.recovery.enabled=true
      yarn.resourcemanager.store.class=\
      org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore
      """;

  private Example() {}

  /** Whether a child of root has this name. */
  static boolean isConfigured(String queue) {
    return QUEUES.contains("root." + queue + ".capacity=");
  }

  /** The path of a tool of the JDK that runs this. */
  public static String jdk(String tool) {
    return Path.of(System.getProperty("java.home"), "bin", tool).toString();
  }

  public static void deleteTree(Path dir) throws IOException {
    try (Stream<Path> paths = Files.walk(dir)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }
}
