package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets the scheduler's configuration to the daemon. A large one takes longer to load than a caller
 * may wait, so one thread sends, and callers wait for its digest as long as they can afford.
 */
final class Delivery {
  private static final Logger LOG = LoggerFactory.getLogger(Delivery.class);
  private static final String PATH = "/v1/scheduler-configuration";
  private static final int LOAD_TIMEOUT_MILLIS = 30_000;
  // A refused configuration may load once the YAML is mended, but each try is an audit record.
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Http http;
  private final Netgroups netgroups;
  private final Executor sender = Threads.named("configuration");
  private Map<String, String> properties;
  private boolean reloadWanted;
  private volatile String reloadFailure;
  private volatile long retryAt = System.nanoTime();
  private CompletableFuture<String> digest;

  Delivery(Http http, Netgroups netgroups) {
    this.http = http;
    this.netgroups = netgroups;
  }

  /**
   * Starts to send a configuration, and reports whether there was anything to send. With reload,
   * the daemon reads its own files too.
   */
  synchronized boolean replace(Map<String, String> accepted, boolean reload) {
    if (!reload && accepted.equals(properties)) {
      return false;
    }
    reloadWanted |= reload;
    properties = accepted;
    send();
    return true;
  }

  /** The digest that the daemon gives to the present configuration. */
  synchronized Future<String> digest() throws UnavailableException {
    if (properties == null) {
      throw new UnavailableException("the scheduler has not started", null);
    }
    if (digest.isCompletedExceptionally() && System.nanoTime() - retryAt >= 0) {
      send();
    }
    return digest;
  }

  /** Sends again, unless another caller who found the same digest stale already has. */
  synchronized void resend(Future<String> stale) {
    if (digest == stale) {
      send();
    }
  }

  /** Why the daemon would not load a configuration and its own files, or null if it would. */
  String objection(Map<String, String> proposed) throws UnavailableException {
    Reply reply = put(PATH + "?dry_run=true&reload=true", proposed).served();
    if (http.isFirstRelease()) {
      reply = put(PATH + "?dry_run=true", proposed).served();
    }
    return reply.blamesRequest() ? reply.detail() : null;
  }

  /** Waits for the latest reload, and returns why the daemon's files did not take over, or null. */
  String awaitReload() throws UnavailableException {
    try {
      await(digest(), LOAD_TIMEOUT_MILLIS);
    } catch (UnavailableException e) {
      if (reloadFailure == null) {
        throw e;
      }
    }
    return reloadFailure;
  }

  static String await(Future<String> digest, int millis) throws UnavailableException {
    try {
      return digest.get(millis, TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof UnavailableException
          ? (UnavailableException) e.getCause()
          : new UnavailableException("the configuration could not be sent to authzd", e);
    } catch (TimeoutException e) {
      throw new UnavailableException("authzd did not answer in time", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new UnavailableException("the ResourceManager is stopping", e);
    }
  }

  private void send() {
    CompletableFuture<String> result = new CompletableFuture<>();
    digest = result;
    sender.execute(
        () -> {
          try {
            result.complete(load());
          } catch (UnavailableException | RuntimeException e) {
            result.completeExceptionally(e);
          }
        });
  }

  private String load() throws UnavailableException {
    Reply reply = putLatest();
    if (reply.blamesRequest()) {
      retryAt = System.nanoTime() + RETRY_NANOS;
      throw new UnavailableException(
          "authzd cannot load the scheduler's configuration", new IOException(reply.detail()));
    }
    String loaded = reply.json().path("digest").asText();
    if (loaded.isEmpty()) {
      throw new UnavailableException("authzd's answer has no digest", null);
    }
    netgroups.lookUp(reply.json().path("netgroups"));
    LOG.info("authzd has the scheduler's configuration, with digest {}", loaded);
    return loaded;
  }

  private Reply putLatest() throws UnavailableException {
    Map<String, String> latest;
    boolean reload;
    synchronized (this) {
      latest = properties;
      reload = reloadWanted;
      reloadWanted = false;
    }
    if (!reload) {
      return put(PATH, latest);
    }
    reloadFailure = null;
    try {
      Reply reply = put(PATH + "?reload=true", latest).served();
      if (reply.blamesRequest()) {
        reloadFailure = http.isFirstRelease() ? null : reply.detail();
        return put(PATH, latest); // the first release takes only this, and reads no files for it
      }
      reloadFailure = reply.json().path("reload_error").textValue();
      return reply;
    } catch (UnavailableException e) {
      synchronized (this) {
        reloadWanted = true;
      }
      throw e;
    }
  }

  private Reply put(String path, Map<String, String> values) throws UnavailableException {
    ObjectNode body = Json.object();
    values.forEach(body.putObject("properties")::put);
    return http.send("PUT", path, body, Collections.emptyMap(), LOAD_TIMEOUT_MILLIS);
  }
}
