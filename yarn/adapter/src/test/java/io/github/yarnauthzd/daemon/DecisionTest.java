package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;

class DecisionTest {
  @Test
  void onlyTrueAllows() throws Exception {
    assertTrue(parse("{'allowed':true}").allowed());
    for (String odd : new String[] {"{}", "[]", "null", "{'allowed':'true'}", "{'allowed':1}"}) {
      assertFalse(parse(odd).allowed(), odd);
    }
  }

  @Test
  void aMissingGrantIsNoDefault() throws Exception {
    Decision bare = parse("{'allowed':true,'priority':'4'}");
    assertThrows(UnavailableException.class, bare::queue);
    assertThrows(UnavailableException.class, bare::priority);
    assertThrows(UnavailableException.class, bare::lifetimeSeconds);
    assertThrows(UnavailableException.class, parse("{'lifetime_seconds':5}")::expiresAt);
  }

  @Test
  void aFullDiskIsAnOutageAndABrokenRuleIsNot() throws Exception {
    assertTrue(parse("{'reasons':[{'code':'audit_error'}]}").failed());
    assertFalse(parse("{'reasons':[{'code':'policy_error'}]}").failed());
  }

  private static Decision parse(String json) throws IOException {
    return new Decision(Json.parse(json.replace('\'', '"').getBytes(StandardCharsets.UTF_8)));
  }
}
