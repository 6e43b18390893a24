package io.github.yarnauthzd.daemon;

import java.net.URI;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;

/** The adapter's properties in yarn-site.xml. docs/hadoop.md describes each. */
public final class Settings {
  public static final String URL = "authzd.url";
  public static final String TOKEN_FILE = "authzd.token-file";
  public static final String CA_FILE = "authzd.tls.ca-file";
  public static final String KEYSTORE = "authzd.tls.keystore";
  public static final String KEYSTORE_PASSWORD = "authzd.tls.keystore-password";
  public static final String TIMEOUT = "authzd.timeout";
  public static final String CACHE_TIME = "authzd.cache-time";
  public static final String SPOOL_DIR = "authzd.spool-dir";
  public static final String BREAK_GLASS_ACL = "authzd.break-glass.acl";
  public static final String SHADOWED_AUTHORIZER = "authzd.shadow.authorizer";

  private static final Pattern LOOPBACK = Pattern.compile("localhost|127(\\.\\d+){3}|\\[::1]");

  private Settings() {}

  static URI url(Configuration conf) {
    String text = required(conf, URL);
    URI url = URI.create(text.replaceFirst("/+$", ""));
    boolean plain = "http".equals(url.getScheme());
    if (url.getHost() == null || !(plain || "https".equals(url.getScheme()))) {
      throw new IllegalArgumentException(URL + " must be an http or https URL, and is " + text);
    }
    if (plain && !LOOPBACK.matcher(url.getHost()).matches()) {
      throw new IllegalArgumentException(
          URL + " must use https off loopback, or the token would travel in the clear: " + text);
    }
    return url;
  }

  static Path tokenFile(Configuration conf) {
    return Paths.get(required(conf, TOKEN_FILE));
  }

  static int timeoutMillis(Configuration conf) {
    long millis = conf.getTimeDuration(TIMEOUT, 2_000, TimeUnit.MILLISECONDS);
    if (millis < 1 || millis > 60_000) {
      throw new IllegalArgumentException(TIMEOUT + " must be between 1ms and 60s");
    }
    return (int) millis;
  }

  /** How long an answer about a view or a queue's ACL is used again. */
  public static long cacheMillis(Configuration conf) {
    return conf.getTimeDuration(CACHE_TIME, 10_000, TimeUnit.MILLISECONDS);
  }

  /** Where events wait until the daemon has recorded them. */
  public static Path spoolDir(Configuration conf) {
    return Paths.get(required(conf, SPOOL_DIR));
  }

  private static String required(Configuration conf, String key) {
    String value = conf.getTrimmed(key, "");
    if (value.isEmpty()) {
      throw new IllegalArgumentException(key + " is not set: `authzd yarn-config` prints it");
    }
    return value;
  }
}
