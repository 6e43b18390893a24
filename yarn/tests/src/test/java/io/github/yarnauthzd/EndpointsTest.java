package io.github.yarnauthzd;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** A Hadoop release with a method or route that the manual does not account for fails here. */
class EndpointsTest {
  @Test
  void everyRpcMethodIsInTheManual() throws IOException {
    assertListed(Endpoints.rpcMethods(), "submitApplication");
  }

  @Test
  void everyRestRouteIsInTheManual() throws IOException {
    assertListed(Endpoints.restRoutes(), "PUT /apps/ID/state");
  }

  @Test
  void everyPageIsInTheManual() throws IOException {
    assertListed(Endpoints.pages(), "/cluster/app");
  }

  private static void assertListed(Set<String> served, String known) throws IOException {
    assertTrue(served.contains(known), "reflection has not found " + known);
    Set<String> unlisted = new TreeSet<>(served);
    unlisted.removeAll(Endpoints.inManual(row -> true));
    assertEquals(Set.of(), unlisted, "have authzd decide these, or say in docs/hadoop.md why not");
  }
}
