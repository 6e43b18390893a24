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
    assertEquals(url, Settings.url(with(Settings.URL, typed)).toString());
  }

  @ParameterizedTest
  @CsvSource({
    "'', is not set",
    "localhost:8470, must be an http or https URL",
    "127.0.0.1:8470, must be an http or https URL",
    "http://authzd.example.com, must use https",
    "http://127.0.0.1.example.com, must use https"
  })
  void refusesAUrlByName(String typed, String words) {
    Exception e =
        assertThrows(IllegalArgumentException.class, () -> Settings.url(with(Settings.URL, typed)));
    assertTrue(e.getMessage().startsWith("authzd.url " + words), e.getMessage());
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
