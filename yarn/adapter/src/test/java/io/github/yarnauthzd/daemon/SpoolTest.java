package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpoolTest {
  @TempDir Path dir;

  @Test
  void eventsOutlastARestartAndAnOutageAndComeInOrderOnce() throws Exception {
    Spool before = new Spool(dir);
    before.add(event(2_000, "second"));
    before.add(event(1_000, "first"));

    Spool after = new Spool(dir);
    Spool.Recorder away =
        event -> {
          throw new UnavailableException("down", null);
        };
    assertThrows(UnavailableException.class, () -> after.drain(away));
    assertEquals(Arrays.asList("first", "second"), drain(after));
    assertEquals(Collections.emptyList(), drain(new Spool(dir)));
  }

  @Test
  void theSampleIsReadAndWhatCannotBeIsSetAside() throws Exception {
    Path sample = Paths.get(getClass().getResource("/spool-version-1.json").toURI());
    String newer =
        new String(Files.readAllBytes(sample), StandardCharsets.UTF_8)
            .replace("\"version\": 1", "\"version\": 2");
    Files.write(dir.resolve("1.json"), newer.getBytes(StandardCharsets.UTF_8));
    Files.write(dir.resolve("2.json"), "{\"vers".getBytes(StandardCharsets.UTF_8));
    Files.copy(sample, dir.resolve("3.json"));

    assertEquals(Collections.singletonList("olga"), drain(new Spool(dir)));
    assertTrue(Files.exists(dir.resolve("1.json.refused")));
    assertTrue(Files.exists(dir.resolve("2.json.refused")));
  }

  private static JsonNode event(long millis, String user) {
    return Events.of(Events.BREAK_GLASS, millis, Json.object().put("user", user), Json.object());
  }

  private static List<String> drain(Spool spool) throws UnavailableException {
    List<String> users = new ArrayList<>();
    spool.drain(event -> users.add(event.at("/request/user").asText()));
    return users;
  }
}
