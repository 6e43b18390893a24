package io.github.yarnauthzd;

import io.github.yarnauthzd.cluster.Child;
import io.github.yarnauthzd.cluster.Example;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** A new self-signed certificate and its key, as a Java key store and as PEM files. */
final class Identity {
  static final String PASSWORD = "for-tests-only";

  final Path keystore;
  final Path cert;
  private final Path key;

  Identity(Path dir, String name, String subjectAltName) throws Exception {
    keystore = dir.resolve(name + ".p12");
    List<String> keytool = new ArrayList<>(List.of(Example.jdk("keytool"), "-genkeypair"));
    keytool.addAll(List.of("-keyalg", "EC", "-alias", name, "-dname", "CN=" + name));
    keytool.addAll(List.of("-ext", "san=" + subjectAltName, "-ext", "bc=ca:true"));
    keytool.addAll(List.of("-keystore", keystore.toString(), "-storepass", PASSWORD));
    Child.run(keytool);
    KeyStore store = KeyStore.getInstance(keystore.toFile(), PASSWORD.toCharArray());
    cert = pem(dir.resolve(name + ".crt"), "CERTIFICATE", store.getCertificate(name).getEncoded());
    byte[] secret = store.getKey(name, PASSWORD.toCharArray()).getEncoded();
    key = pem(dir.resolve(name + ".key"), "PRIVATE KEY", secret);
  }

  /** The flags with which the daemon serves under this identity. */
  String[] flags(String... more) {
    return Stream.concat(Stream.of("--tls-cert=" + cert, "--tls-key=" + key), Stream.of(more))
        .toArray(String[]::new);
  }

  private static Path pem(Path file, String type, byte[] der) throws IOException {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return Files.writeString(
        file, "-----BEGIN %s-----\n%s\n-----END %s-----\n".formatted(type, body, type));
  }
}
