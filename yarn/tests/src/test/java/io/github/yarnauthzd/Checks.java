package io.github.yarnauthzd;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** The assertions that the tests share. */
final class Checks {
  private Checks() {}

  /** The call fails, and the client reads these words. */
  static void refused(Executable call, String... words) {
    String message = String.valueOf(assertThrows(Exception.class, call).getMessage());
    contains(message, words);
  }

  static void contains(String text, String... words) {
    for (String word : words) {
      assertTrue(text.contains(word), () -> "no \"" + word + "\" in: " + text);
    }
  }

  /** Each record as "kind action user verdict". */
  static List<String> summaries(List<JsonNode> records) {
    return records.stream()
        .map(
            record ->
                Stream.of("/kind", "/request/action", "/request/user", "/verdict")
                    .map(field -> record.at(field).asText())
                    .collect(Collectors.joining(" ")))
        .toList();
  }
}
