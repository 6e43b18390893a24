package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The authzd beside this ResourceManager. Every question goes with the digest of the scheduler's
 * configuration, so none is answered from another configuration than the one in force.
 */
public final class Daemon {
  private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);
  private static final String DECISIONS = "/v1/decisions";
  private static final String DRY_RUN = DECISIONS + "?dry_run=true";
  private static final int HEARTBEAT_MILLIS = 1_000;
  private static final int STALE_DIGEST = 409;

  private final Http http;
  private final Delivery delivery;
  private final int timeoutMillis;
  private final AtomicLong generation = new AtomicLong();
  private final Breaker breaker = new Breaker(generation::incrementAndGet);
  private final AtomicBoolean beating = new AtomicBoolean();
  private volatile String revision = "";

  public Daemon(Configuration conf) {
    http = new Http(conf);
    delivery = new Delivery(http);
    timeoutMillis = Settings.timeoutMillis(conf);
  }

  /** Sends the configuration that the scheduler has accepted. It does not wait. */
  public void configure(Map<String, String> properties) {
    if (delivery.replace(properties)) {
      generation.incrementAndGet();
    }
    if (!beating.getAndSet(true)) {
      Threads.repeat("heartbeat", HEARTBEAT_MILLIS, this::heartbeat);
    }
  }

  /** A number that changes whenever earlier answers may no longer hold. */
  public long generation() {
    return generation.get();
  }

  /** Why the daemon would not load a configuration, or null if it would. */
  public String objection(Map<String, String> properties) throws UnavailableException {
    return breaker.call(() -> delivery.objection(properties));
  }

  /** Has a request decided and recorded. */
  public Decision decide(JsonNode request) throws UnavailableException {
    return decision(post(DECISIONS, request));
  }

  /** Has a request decided and not recorded. */
  public Decision tryOut(JsonNode request) throws UnavailableException {
    return decision(post(DRY_RUN, request));
  }

  /** Has several requests decided and recorded, in one round trip. */
  public List<Decision> decideAll(List<? extends JsonNode> requests) throws UnavailableException {
    ObjectNode body = Json.object();
    body.putArray("requests").addAll(requests);
    List<Decision> decisions = new ArrayList<>();
    for (JsonNode each : post(DECISIONS + "/batch", body).json().path("decisions")) {
      decisions.add(new Decision(each));
    }
    if (decisions.size() != requests.size()) {
      throw new UnavailableException("authzd's answer lacks some decisions", null);
    }
    return decisions;
  }

  /** Asks how a parent's capacity should be shared among its auto-created leaves. */
  public JsonNode entitlements(JsonNode snapshot) throws UnavailableException {
    Reply reply = post("/v1/entitlements", snapshot);
    if (reply.blamesRequest()) {
      throw new IllegalArgumentException(reply.detail());
    }
    return reply.json();
  }

  /** Has events recorded. It reports false if the daemon will never take them as they are. */
  public boolean record(List<? extends JsonNode> events) throws UnavailableException {
    ObjectNode body = Json.object();
    body.putArray("events").addAll(events);
    Reply reply = post("/v1/host-events", body);
    if (reply.blamesRequest()) {
      LOG.warn("authzd refuses to record {} event(s): {}", events.size(), reply.detail());
    }
    return !reply.blamesRequest();
  }

  // A question every second ends an outage, tells a restarted daemon the configuration, and shows
  // a new revision of the policy, even on an idle cluster.
  private void heartbeat() throws UnavailableException {
    ObjectNode question = Json.object().put("action", "admin").put("user", "authzd-heartbeat");
    decision(breaker.probe(() -> send(DRY_RUN, question)));
  }

  private Decision decision(Reply reply) throws UnavailableException {
    if (reply.blamesRequest()) { // that caller's trouble, and not an outage
      return Decision.of(false, "invalid_request", reply.detail());
    }
    Decision decision = new Decision(reply.json());
    if (!decision.revision().equals(revision)) {
      revision = decision.revision();
      generation.incrementAndGet();
    }
    return decision;
  }

  private Reply post(String path, JsonNode body) throws UnavailableException {
    return breaker.call(() -> send(path, body));
  }

  private Reply send(String path, JsonNode body) throws UnavailableException {
    for (int attempt = 1; ; attempt++) {
      Future<String> digest = delivery.digest();
      Reply reply =
          http.send("POST", path, body, Delivery.await(digest, timeoutMillis), timeoutMillis);
      if (reply.status != STALE_DIGEST || attempt == 3) {
        return reply.served();
      }
      delivery.resend(digest);
    }
  }
}
