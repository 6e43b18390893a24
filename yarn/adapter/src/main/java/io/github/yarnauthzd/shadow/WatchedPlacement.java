package io.github.yarnauthzd.shadow;

import io.github.yarnauthzd.host.Compatibility;
import io.github.yarnauthzd.host.Recovery;
import io.github.yarnauthzd.host.ReportingScheduler;
import java.lang.invoke.MethodHandles;
import java.util.List;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementRule;

/** Hadoop's own placement, with each submission noted on its way in. */
final class WatchedPlacement extends PlacementManager {
  private final PlacementManager stock;
  private final ReportingScheduler scheduler;
  private final Submissions submissions;

  private interface Step {
    ApplicationPlacementContext run() throws YarnException;
  }

  WatchedPlacement(PlacementManager stock, ReportingScheduler scheduler, Submissions submissions) {
    Compatibility.checkOverrides(
        MethodHandles.lookup(), PlacementManager.class, "placeApplication", "updateRules");
    this.stock = stock;
    this.scheduler = scheduler;
    this.submissions = submissions;
  }

  @Override
  public void updateRules(List<PlacementRule> rules) {
    stock.updateRules(rules);
  }

  @Override
  public List<PlacementRule> getPlacementRules() {
    return stock.getPlacementRules();
  }

  @Override
  public ApplicationPlacementContext placeApplication(
      ApplicationSubmissionContext context, String user) throws YarnException {
    return watch(context, user, () -> stock.placeApplication(context, user));
  }

  @Override
  public ApplicationPlacementContext placeApplication(
      ApplicationSubmissionContext context, String user, boolean recovery) throws YarnException {
    return watch(context, user, () -> stock.placeApplication(context, user, recovery));
  }

  private ApplicationPlacementContext watch(
      ApplicationSubmissionContext context, String user, Step step) throws YarnException {
    if (!Recovery.isOnThisThread(scheduler)) {
      submissions.begin(context, user, scheduler);
    }
    try {
      return step.run();
    } catch (YarnException e) {
      submissions.refused(context.getApplicationId(), e.toString());
      throw e;
    }
  }
}
