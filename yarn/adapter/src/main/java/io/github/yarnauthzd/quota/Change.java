package io.github.yarnauthzd.quota;

import io.github.yarnauthzd.host.Compatibility;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/**
 * A call of Hadoop's, on this thread, that a decision is about. Hadoop tells no hook when it
 * refuses such a call after the decision, so the thread's stack has to show whether it is over.
 */
public final class Change {
  private static final String SUBMIT = "submitApplication";
  private static final String UPDATE = "updateApplicationPriority";
  private static final String MOVE = "moveApplicationAcrossQueue";

  final ApplicationId id;
  private final Thread thread = Thread.currentThread();
  private final String method;
  private final BooleanSupplier visible;
  private volatile boolean applied;

  static {
    Arrays.asList(SUBMIT, UPDATE, MOVE).forEach(m -> Compatibility.methods(RMAppManager.class, m));
  }

  private Change(ApplicationId id, String method, BooleanSupplier visible) {
    this.id = id;
    this.method = method;
    this.visible = visible;
  }

  /** A submission, which is applied once the ResourceManager lists its application. */
  public static Change submission(RMContext context, ApplicationSubmissionContext submission) {
    ApplicationId id = submission.getApplicationId();
    return new Change(
        id,
        SUBMIT,
        () -> {
          RMApp app = context.getRMApps().get(id);
          return app != null && app.getApplicationSubmissionContext() == submission;
        });
  }

  public static Change priorityUpdate(ApplicationId id) {
    return new Change(id, UPDATE, () -> false);
  }

  public static Change move(ApplicationId id) {
    return new Change(id, MOVE, () -> false);
  }

  /** Says that an update or a move has been made. */
  public void markApplied() {
    applied = true;
  }

  boolean isSubmission() {
    return method.equals(SUBMIT);
  }

  boolean isApplied() {
    return applied || visible.getAsBoolean();
  }

  boolean isOver() {
    return isApplied() || Arrays.stream(thread.getStackTrace()).noneMatch(this::isTheCall);
  }

  private boolean isTheCall(StackTraceElement frame) {
    return frame.getClassName().equals(RMAppManager.class.getName())
        && frame.getMethodName().equals(method);
  }
}
