package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static io.github.yarnauthzd.Checks.summaries;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.User;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.junit.jupiter.api.Test;

/** The install in which authzd decides every view, kill and lifetime update too. */
class LauncherTest extends EitherInstall {
  @Override
  Install install() {
    return Install.LAUNCHER;
  }

  @Override
  Job forceable(Job job) {
    return job;
  }

  @Override
  void force(User user, ApplicationId id, String queue) throws Exception {
    user.move(id, queue + ":force");
  }

  @Test
  void everyRefusalHasAReasonAndARecord() throws Exception {
    ApplicationId id = as("maria").submit(Job.in("default"));
    String reason = "jacob is not the application's owner";
    refused(() -> as("jacob").client.killApplication(id), "refused the kill", reason);
    refused(() -> as("jacob").setPriority(id, 1), "refused the new priority", reason);
    refused(() -> as("jacob").setLifetime(id, 60), "refused the new lifetime", reason);
    refused(() -> as("jacob").move(id, "short:force"), "refused the move", reason);
    as("maria").kill(id);
    as("maria").kill(id);

    List<String> log = new ArrayList<>(summaries(recordsOf(id)));
    log.removeIf(line -> line.contains(" view "));
    assertEquals(
        List.of(
            "decision submit maria allowed",
            "decision kill jacob denied",
            "decision update-priority jacob denied",
            "decision update-lifetime jacob denied",
            "decision move jacob denied",
            "decision kill maria allowed"),
        log);
  }

  @Test
  void aListingOfManyKindsOfApplicationShowsEachToItsOwn() throws Exception {
    Set<ApplicationId> visible = new HashSet<>();
    for (int i = 0; i < 40; i++) { // more than the adapter asks about one by one
      String acl = (i % 2 == 0 ? "cy" : "bob") + ",guest" + i;
      ApplicationId id =
          as("erin").submit(Job.in("etl").acl(ApplicationAccessType.VIEW_APP, acl).tags("listed"));
      if (i % 2 == 0) {
        visible.add(id);
      }
    }
    List<ApplicationReport> reports = as("cy").client.getApplications(null, null, Set.of("listed"));
    assertEquals(40, reports.size());
    for (ApplicationReport report : reports) {
      assertEquals(visible.contains(report.getApplicationId()), User.isWhole(report));
    }
  }
}
