package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static io.github.yarnauthzd.Checks.summaries;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.yarnauthzd.cluster.Await;
import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Release;
import io.github.yarnauthzd.cluster.User;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationDeleteRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationSubmissionRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationUpdateRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ReservationDefinition;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.api.records.ReservationRequest;
import org.apache.hadoop.yarn.api.records.ReservationRequestInterpreter;
import org.apache.hadoop.yarn.api.records.ReservationRequests;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reservations are decided, and their end makes the one move that has no caller. */
class ReservationTest {
  @Test
  void aReservationIsDecidedAndItsEndNeedsNoDaemon(@TempDir Path dir)
      throws Exception {
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      cluster.yarn.set(
          """
          yarn.resourcemanager.reservation-system.enable=true
          yarn.resourcemanager.reservation-system.planfollower.time-step=100
          """);
      cluster.queues.set("root.etl.reservable=true\nroot.etl.show-reservations-as-queues=true");
      cluster.queues.set("global-queue-max-application=100"); // also in a queue with no capacity
      cluster.start().addNode(Resource.newInstance(102_400, 100));
      User erin = cluster.as("erin");
      ReservationId reservation = erin.client.createReservation().getReservationId();
      Await.until("room in the plan", () -> reserve(erin, reservation));
      Await.until("its queue", () -> erin.client.getQueueInfo(reservation.toString()) != null);
      User maria = cluster.as("maria");
      ReservationId hers = maria.client.createReservation().getReservationId();
      refused(() -> maria.client.submitReservation(request(hers)), "not in the submit ACL");
      ReservationDeleteRequest deletion = ReservationDeleteRequest.newInstance(reservation);
      refused(() -> maria.client.deleteReservation(deletion), "authzd refused the deletion");
      ReservationUpdateRequest update = ReservationUpdateRequest.newInstance(hour(), reservation);
      refused(() -> maria.client.updateReservation(update), "authzd refused the update");
      assertEquals(
          List.of("decision kill maria denied", "decision kill maria denied"),
          summaries(cluster.authzd.records("--application=" + reservation, "--user=maria")));

      ApplicationId id = erin.submit(Job.in("etl").priority(9).reservation(reservation));
      assertEquals(2, erin.terms(id).priority());
      erin.awaitLaunch(id);

      cluster.authzd.kill();
      erin.client.deleteReservation(deletion);
      Await.until("its end", () -> erin.client.getQueueInfo(reservation.toString()) == null);
      assertEquals(YarnApplicationState.ACCEPTED, erin.state(id));
      Checks.contains(cluster.manager().log(), id + " successfully moved");
    }
  }

  private static ReservationDefinition hour() {
    long hour = Duration.ofHours(1).toMillis();
    long now = System.currentTimeMillis();
    ReservationRequests asks =
        ReservationRequests.newInstance(
            List.of(ReservationRequest.newInstance(Resource.newInstance(1_024, 1), 1, 1, hour)),
            ReservationRequestInterpreter.R_ALL);
    return ReservationDefinition.newInstance(now, now + hour + 2_000, asks, "nightly");
  }

  private static ReservationSubmissionRequest request(ReservationId id) {
    return ReservationSubmissionRequest.newInstance(hour(), Release.queueName("root.etl"), id);
  }

  private static boolean reserve(User user, ReservationId id) throws IOException {
    try {
      user.client.submitReservation(request(id));
      return true;
    } catch (YarnException e) { // the plan has yet to hear of the node
      Checks.contains(e.getMessage(), "capacity");
      return false;
    }
  }
}
