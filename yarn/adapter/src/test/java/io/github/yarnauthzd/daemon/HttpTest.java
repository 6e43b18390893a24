package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpTest {
  // A large body is sent in another way, so that its sending can time out.
  @ParameterizedTest
  @ValueSource(ints = {1, 100_000})
  void aRequestOfAnySizeArrivesWholeBehindAProxysPath(int size, @TempDir Path dir)
      throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", HttpTest::echo);
    server.start();
    try {
      String host = "127.0.0.1:" + server.getAddress().getPort();
      Path token = Files.write(dir.resolve("token"), "secret".getBytes(StandardCharsets.UTF_8));
      Http http = new Http(new Configuration(false), URI.create("http://" + host + "/a%20b"), token);
      JsonNode body = Json.object().put("text", String.join("", Collections.nCopies(size, "x")));

      JsonNode seen =
          http.send("PUT", "/v1/c?d=true&e=true", body, Collections.singletonMap("F", "g"), 60_000)
              .json();
      assertEquals("PUT /a%20b/v1/c?d=true&e=true", seen.path("line").asText());
      assertEquals(host, seen.path("Host").asText());
      assertEquals("Bearer secret", seen.path("Authorization").asText());
      assertEquals("g", seen.path("F").asText());
      assertEquals(body, seen.get("body"));
    } finally {
      server.stop(0);
    }
  }

  private static void echo(HttpExchange exchange) throws IOException {
    ObjectNode seen = Json.object();
    seen.put("line", exchange.getRequestMethod() + " " + exchange.getRequestURI());
    exchange.getRequestHeaders().forEach((name, values) -> seen.put(name, values.get(0)));
    seen.set("body", Json.parse(IOUtils.toByteArray(exchange.getRequestBody())));
    byte[] answer = Json.bytes(seen);
    exchange.sendResponseHeaders(200, answer.length);
    exchange.getResponseBody().write(answer);
    exchange.close();
  }
}
