package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.contains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.yarnauthzd.cluster.Await;
import io.github.yarnauthzd.cluster.Child;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.NodeManager;
import io.github.yarnauthzd.cluster.Terms;
import io.github.yarnauthzd.cluster.User;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real Spark and MapReduce jobs, in a real NodeManager. Each asks for too high a priority. */
@Timeout(300)
class JobsTest extends SharedCluster {
  private static final String NOTICE = "maria asked for priority 10 and may use up to 4";
  private static final String JVM =
      "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED";
  private static final String SPARK_JOB =
      """
      from pyspark import SparkContext
      with SparkContext() as spark:
          print("the sum is", spark.parallelize(range(101), 2).sum())
      """;

  private NodeManager node;

  /** Writes each line in capitals. */
  public static final class Shout extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(new Text(line.toString().toUpperCase()), null);
    }
  }

  /** Never ends. */
  public static final class Sleep extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws InterruptedException {
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Override
  Install install() {
    return Install.JAR;
  }

  @Override
  void configure() throws IOException {
    cluster.yarn.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100");
    String services = "yarn.nodemanager.aux-services";
    cluster.yarn.set(services + "=" + NoShuffle.NAME);
    cluster.yarn.set(services + "." + NoShuffle.NAME + ".class=" + NoShuffle.class.getName());
    cluster.queues.set("maximum-am-resource-percent=1\nroot.brief.maximum-application-lifetime=20");
    cluster.queues.set("root.brief.user-limit-factor=20");
  }

  @Override
  void started() throws Exception {
    node = new NodeManager(cluster);
  }

  @AfterAll
  void stopNode() {
    if (node != null) {
      node.close();
    }
  }

  @Test
  void aSparkJobFallsBackAndItsReportSaysWhy() throws Exception {
    String spark = System.getenv().getOrDefault("AUTHZD_TEST_SPARK", "");
    assumeFalse(spark.isEmpty(), "set AUTHZD_TEST_SPARK to the folder of the pyspark package");
    Path script = Files.writeString(cluster.dir.resolve("sum.py"), SPARK_JOB);
    String settings =
        """
        spark.yarn.priority 10
        spark.yarn.jars local:%1$s/jars/*
        spark.yarn.stagingDir %2$s
        spark.local.dir %2$s
        spark.executor.instances 1
        spark.ui.enabled false
        spark.driver.host 127.0.0.1
        spark.executorEnv.SPARK_LOCAL_IP 127.0.0.1
        spark.yarn.appMasterEnv.SPARK_LOCAL_IP 127.0.0.1
        spark.driver.extraJavaOptions %3$s
        spark.executor.extraJavaOptions %3$s
        spark.yarn.am.extraJavaOptions %3$s
        """
            .formatted(spark, cluster.dir.resolve("spark"), JVM);
    Path properties = Files.writeString(cluster.dir.resolve("spark.conf"), settings);

    String output =
        Child.run(
            List.of(
                "env",
                "HADOOP_USER_NAME=maria",
                "HADOOP_CONF_DIR=" + cluster.conf,
                "JAVA_HOME=" + System.getProperty("java.home"),
                "SPARK_HOME=" + spark,
                "SPARK_LOCAL_IP=127.0.0.1",
                "bash",
                "-c",
                "bash \"$SPARK_HOME/bin/spark-submit\" --master yarn --properties-file \"$@\" 2>&1",
                "spark-submit",
                properties.toString(),
                script.toString()));
    contains(output, "the sum is 5050", "diagnostics: authzd adjusted the submission: " + NOTICE);
    assertSucceeded(as("maria").client.getApplications(Set.of("SPARK")).get(0).getApplicationId());
  }

  @Test
  void aMapReduceJobFallsBackAndItsReportSaysWhy() throws Exception {
    assertSucceeded(submitMapReduce("default", Shout.class));
    assertEquals("HELLO\n", Files.readString(cluster.dir.resolve("default/part-m-00000")));
  }

  @Test
  void aRunningJobIsKilledAtItsLifetime() throws Exception {
    User maria = as("maria");
    ApplicationId id = submitMapReduce("brief", Sleep.class);
    Await.until("its master's process", () -> node.runs(id));
    if (Endpoints.restRoutes().contains("POST /containers/ID/signal/ID")) {
      ContainerId master = maria.client.getApplicationAttempts(id).get(0).getAMContainerId();
      String signal = "containers/" + master + "/signal/OUTPUT_THREAD_DUMP";
      assertEquals(403, cluster.rest("mallory", "POST", signal, "").statusCode());
      assertEquals(200, cluster.rest("maria", "POST", signal, "").statusCode());
    }

    ApplicationReport report = awaitEnd(id);
    assertEquals(YarnApplicationState.KILLED, report.getYarnApplicationState());
    assertEquals(new Terms("root.brief", 4, 20), Terms.of(report));
    assertTrue(report.getFinishTime() >= Terms.expiry(report));
    contains(report.getDiagnostics(), NOTICE, "exceeded the lifetime");
    Await.until("the end of its processes", () -> !node.runs(id));
  }

  private ApplicationReport awaitEnd(ApplicationId id) throws Exception {
    Await.until("its end", () -> as("maria").report(id).getFinishTime() > 0);
    return as("maria").report(id);
  }

  private void assertSucceeded(ApplicationId id) throws Exception {
    ApplicationReport report = awaitEnd(id);
    assertEquals(
        FinalApplicationStatus.SUCCEEDED,
        report.getFinalApplicationStatus(),
        report.getDiagnostics());
    assertEquals(new Terms("root.default", 4, 36_000), Terms.of(report));
    contains(report.getDiagnostics(), NOTICE);
  }

  // The job's output goes to a folder that is named after the queue.
  private ApplicationId submitMapReduce(String queue, Class<? extends Mapper<?, ?, ?, ?>> mapper)
      throws IOException {
    Configuration conf = cluster.clientConfiguration();
    conf.set("mapreduce.framework.name", "yarn");
    conf.set("mapreduce.job.queuename", queue);
    conf.set("mapreduce.job.priority", "10");
    conf.set("mapreduce.jobhistory.address", ""); // there is no history server
    conf.set("yarn.app.mapreduce.am.staging-dir", cluster.dir.resolve(queue + "-staging") + "");
    conf.set("yarn.app.mapreduce.am.command-opts", JVM);
    conf.set("mapreduce.map.java.opts", JVM);
    String classPath = System.getProperty("java.class.path");
    conf.set("mapreduce.application.classpath", classPath.replace(File.pathSeparator, ","));
    Path input = Files.writeString(cluster.dir.resolve("input"), "hello\n");

    return as("maria")
        .become(
            () -> {
              try (Job job = Job.getInstance(conf, mapper.getSimpleName())) {
                job.setMapperClass(mapper);
                job.setNumReduceTasks(0);
                FileInputFormat.addInputPaths(job, input.toString());
                job.getConfiguration().set(FileOutputFormat.OUTDIR, cluster.dir + "/" + queue);
                job.submit();
                return TypeConverter.toYarn(job.getJobID()).getAppId();
              }
            });
  }
}
