package io.github.yarnauthzd.daemon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @ParameterizedTest
  @CsvSource({
    "' http://127.0.0.1:8470/ ', http://127.0.0.1:8470",
    "http://[::1]:8470, http://[::1]:8470",
    "https://authzd.example.com, https://authzd.example.com"
  })
  void takesAUrlAsItIsTyped(String typed, String url) {
    assertEquals(url, Settings.urls(with(Settings.URL, typed)).get(0).toString());
  }

  @ParameterizedTest
  @CsvSource({
    "'', is not set",
    "localhost:8470, must be an http or https URL",
    "127.0.0.1:8470, must be an http or https URL",
    "http://authzd.example.com, must use https",
    "'http://localhost:8470,http://authzd.example.com', must use https",
    "',', must be an http or https URL",
    "http://127.0.0.1.example.com, must use https"
  })
  void refusesAUrlByName(String typed, String words) {
    Configuration conf = with(Settings.URL, typed);
    Exception e = assertThrows(IllegalArgumentException.class, () -> Settings.urls(conf));
    assertTrue(e.getMessage().startsWith("authzd.url " + words), e.getMessage());
  }

  @Test
  void eachDaemonHasATokenFile() {
    Configuration conf = with(Settings.URL, "http://localhost:8470,\n  https://rm2.example.com");
    conf.set(Settings.TOKEN_FILE, "/a");
    assertEquals("[/a, /a]", Settings.tokenFiles(conf).toString());
    conf.set(Settings.TOKEN_FILE, "/a , /b");
    assertEquals("[/a, /b]", Settings.tokenFiles(conf).toString());
    conf.set(Settings.TOKEN_FILE, "/a,/b,/c");
    assertThrows(IllegalArgumentException.class, () -> Settings.tokenFiles(conf));
  }

  @Test
  void aTimeNeedsItsUnit() {
    assertEquals(5_000, Settings.timeoutMillis(with(Settings.TIMEOUT, "5s")));
    for (String typed : new String[] {"5", "0s", "2m", "soon"}) {
      Configuration conf = with(Settings.TIMEOUT, typed);
      Exception e = assertThrows(RuntimeException.class, () -> Settings.timeoutMillis(conf));
      assertTrue(e.getMessage().startsWith("authzd.timeout must be"), e.getMessage());
    }
  }

  private static Configuration with(String key, String value) {
    Configuration conf = new Configuration(false);
    conf.set(key, value);
    return conf;
  }
}
