package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.daemon.UnavailableException;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Carries authzd's reasons to the user's own client. */
final class Refusals {
  private static final StackTraceElement[] NO_TRACE = {};

  private Refusals() {}

  /** Returns a decision that allows, and throws any other. */
  static Decision require(Decision decision, String what) throws YarnException {
    if (!decision.allowed()) {
      throw of(decision, what);
    }
    return decision;
  }

  static YarnException of(Decision refusal, String what) {
    return wrap(denial(refusal, what));
  }

  /** For an answer that allows, and lacks what it grants. */
  static YarnException of(UnavailableException e, String what) {
    return of(Decision.of(false, "provider_error", e.getMessage()), what);
  }

  static AccessControlException denial(Decision refusal, String what) {
    String opening = refusal.failed() ? "authzd could not decide on " : "authzd refused ";
    return denial(opening + what + ": " + refusal.explanation());
  }

  static AccessControlException denial(String message) {
    AccessControlException denial = new AccessControlException(message);
    denial.setStackTrace(NO_TRACE); // it would be sent to the client, and bury the reason
    return denial;
  }

  /** With this cause, the REST API answers 403. */
  static YarnException wrap(AccessControlException denial) {
    YarnException wrapped = new YarnException(denial.getMessage(), denial);
    wrapped.setStackTrace(NO_TRACE);
    return wrapped;
  }

  /** Throws a checked exception through a hook that declares none, to a caller that does. */
  @SuppressWarnings("unchecked")
  static <E extends Exception> RuntimeException smuggle(Exception e) throws E {
    throw (E) e;
  }
}
