package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;

/** An HTTP response. */
final class Reply {
  static final String DIGEST_HEADER = "Authzd-Scheduler-Digest";
  static final String LEVEL_HEADER = "Authzd-Api-Level";

  final int status;
  /** Where ours was stale, the digest that the daemon has, or "" if it has none. */
  final String digest;

  private final byte[] body;

  Reply(int status, String digest, byte[] body) {
    this.status = status;
    this.digest = digest;
    this.body = body;
  }

  /** Whether the daemon is well, and found fault with what was sent. */
  boolean blamesRequest() {
    return status == 400 || status == 413 || status == 422;
  }

  /** Returns this reply, unless it says that the daemon cannot serve us. */
  Reply served() throws UnavailableException {
    if (status / 100 == 2 || blamesRequest()) {
      return this;
    }
    throw failure();
  }

  /** The body of a success. */
  JsonNode json() throws UnavailableException {
    if (status / 100 != 2) {
      throw failure();
    }
    try {
      return Json.parse(body);
    } catch (IOException e) {
      throw new UnavailableException("authzd's answer is not JSON", e);
    }
  }

  /** What an error's body says. */
  String detail() {
    try {
      return Json.parse(body).path("detail").asText("HTTP " + status);
    } catch (IOException e) {
      return "HTTP " + status;
    }
  }

  private UnavailableException failure() {
    String message =
        status == 401 || status == 403
            ? "authzd does not accept the ResourceManager's token"
            : "authzd answered with HTTP status " + status;
    return new UnavailableException(message, new IOException(detail()));
  }
}
