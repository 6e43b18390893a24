package io.github.yarnauthzd.cluster;

import java.io.File;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeState;

/** A stock NodeManager, which runs real containers. It must be on the class path. */
public final class NodeManager implements AutoCloseable {
  private static final String MAIN = "org.apache.hadoop.yarn.server.nodemanager.NodeManager";
  private static final String SETTINGS =
      """
      yarn.nodemanager.hostname=127.0.0.1
      yarn.nodemanager.bind-host=127.0.0.1
      yarn.nodemanager.resource.memory-mb=16384
      yarn.nodemanager.pmem-check-enabled=false
      yarn.nodemanager.vmem-check-enabled=false
      yarn.nodemanager.disk-health-checker.enable=false
      """;

  private final Child process;

  /** Starts one, and waits until it has joined the cluster's running ResourceManager. */
  public NodeManager(Cluster cluster) throws Exception {
    cluster.yarn.set(SETTINGS);
    for (String service : List.of("", "localizer.", "webapp.")) {
      cluster.yarn.set("yarn.nodemanager." + service + "address=127.0.0.1:" + Child.freePort());
    }
    cluster.yarn.set("yarn.nodemanager.local-dirs=" + cluster.dir.resolve("containers"));
    cluster.yarn.set("yarn.nodemanager.log-dirs=" + cluster.dir.resolve("container-logs"));

    ProcessBuilder builder = new ProcessBuilder(cluster.java(MAIN)).directory(cluster.dir.toFile());
    String classPath = cluster.conf + File.pathSeparator + System.getProperty("java.class.path");
    builder
        .environment()
        .putAll(Map.of("CLASSPATH", classPath, "JAVA_HOME", System.getProperty("java.home")));
    process = new Child(builder, cluster.dir.resolve("nodemanager.log"));
    process.awaitLog("Registered with ResourceManager");
    Await.until(
        "the node", () -> !cluster.as("admin").client.getNodeReports(NodeState.RUNNING).isEmpty());
  }

  /** Whether one of an application's containers has a live JVM. */
  public boolean runs(ApplicationId id) {
    return process
        .descendants()
        .map(ProcessHandle::info)
        .filter(info -> info.command().orElse("").endsWith("/java"))
        .anyMatch(info -> info.commandLine().orElse("").contains(id.toString()));
  }

  @Override
  public void close() {
    process.kill();
  }
}
