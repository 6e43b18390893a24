package io.github.yarnauthzd.web;

import java.util.Optional;
import javax.servlet.http.HttpServletResponse;

/**
 * The HTTP request that this thread is serving. It carries what Hadoop does not pass between the
 * servlet filter and the adapter's other hooks.
 */
public final class WebCall implements AutoCloseable {
  private static final ThreadLocal<WebCall> CURRENT = new ThreadLocal<>();

  private final String address;
  private Boolean verdict;
  private HttpError refusal;

  private WebCall(String address) {
    this.address = address;
  }

  public static WebCall begin(String address) {
    WebCall call = new WebCall(address);
    CURRENT.set(call);
    return call;
  }

  public static boolean isInProgress() {
    return CURRENT.get() != null;
  }

  /** The client's address, or null outside an HTTP request. */
  public static String address() {
    WebCall call = CURRENT.get();
    return call == null ? null : call.address;
  }

  /** The filter's verdict on the whole request, if it has one. Later checks only repeat it. */
  public static Optional<Boolean> verdict() {
    return Optional.ofNullable(CURRENT.get()).map(call -> call.verdict);
  }

  /**
   * Notes that authzd has refused the request, or could not decide on it. If the request then
   * fails, the client gets this message. Outside an HTTP request it does nothing.
   */
  public static void refused(String message, boolean unavailable) {
    WebCall call = CURRENT.get();
    if (call != null) {
      int status =
          unavailable
              ? HttpServletResponse.SC_SERVICE_UNAVAILABLE
              : HttpServletResponse.SC_FORBIDDEN;
      call.refusal = new HttpError(status, message);
    }
  }

  public void setVerdict(boolean allowed) {
    verdict = allowed;
  }

  /** The last refusal that was noted, or null. */
  public HttpError refusal() {
    return refusal;
  }

  @Override
  public void close() {
    CURRENT.remove();
  }
}
