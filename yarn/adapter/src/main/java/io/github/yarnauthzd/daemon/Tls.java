package io.github.yarnauthzd.daemon;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import org.apache.hadoop.conf.Configuration;
import org.apache.http.ssl.SSLContextBuilder;

/** Whom the adapter trusts, and the certificate that it shows. It always verifies. */
final class Tls {
  private Tls() {}

  static SSLContext context(Configuration conf) {
    SSLContextBuilder builder = SSLContextBuilder.create();
    String caFile = conf.getTrimmed(Settings.CA_FILE, "");
    String keystore = conf.getTrimmed(Settings.KEYSTORE, "");
    try {
      if (!caFile.isEmpty()) {
        builder.loadTrustMaterial(authorities(caFile), null);
      }
      if (!keystore.isEmpty()) {
        char[] password = conf.getPassword(Settings.KEYSTORE_PASSWORD);
        password = password == null ? new char[0] : password;
        builder.loadKeyMaterial(keys(keystore, password), password);
      }
      return builder.build();
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalArgumentException(
          "cannot use " + Settings.CA_FILE + " or " + Settings.KEYSTORE + ": " + e, e);
    }
  }

  private static KeyStore keys(String file, char[] password)
      throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance("PKCS12");
    try (InputStream in = Files.newInputStream(Paths.get(file))) {
      store.load(in, password);
    }
    return store;
  }

  private static KeyStore authorities(String file) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    try (InputStream in = Files.newInputStream(Paths.get(file))) {
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("ca-" + store.size(), each);
      }
    }
    if (store.size() == 0) {
      throw new IOException(file + " holds no certificate");
    }
    return store;
  }
}
