package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.daemon.UnavailableException;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Carries authzd's reasons to the user's own client. */
final class Refusals {
  private Refusals() {}

  /** Returns a decision that allows, and throws any other. */
  static Decision require(Decision decision, String what) throws YarnException {
    if (!decision.allowed()) {
      throw of(decision, what);
    }
    return decision;
  }

  static YarnException of(Decision refusal, String what) {
    return of(refusal, what, "");
  }

  static YarnException of(Decision refusal, String what, String advice) {
    // By this cause the REST API knows to answer 403. An outage gets 503.
    Throwable cause =
        refusal.failed() ? null : bare(new java.security.AccessControlException(what));
    return bare(new YarnException(message(refusal, what) + advice, cause));
  }

  /** For an answer that allows, and lacks what it grants. */
  static YarnException of(UnavailableException e, String what) {
    return of(Decision.of(false, "provider_error", e.getMessage()), what);
  }

  /** The form that the administrators' protocol has for a refusal. */
  static AccessControlException forAdmin(Decision refusal) {
    return bare(new AccessControlException(message(refusal, "the administrative command")));
  }

  /** Throws a checked exception through a hook that declares none, to a caller that does. */
  @SuppressWarnings("unchecked")
  static <E extends Exception> RuntimeException smuggle(Exception e) throws E {
    throw (E) e;
  }

  private static String message(Decision refusal, String what) {
    String opening = refusal.failed() ? "authzd could not decide on " : "authzd refused ";
    return opening + what + ": " + refusal.explanation();
  }

  // A stack trace would be sent to the client, and bury the reason.
  private static <T extends Throwable> T bare(T exception) {
    exception.setStackTrace(new StackTraceElement[0]);
    return exception;
  }
}
