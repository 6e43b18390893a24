package io.github.yarnauthzd.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The daemon and its command line. The system property authzd names the binary. */
public final class Authzd {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The binary that serves, for the next start. */
  public String binary = System.getProperty("authzd", "authzd");

  private final Path dir;
  private final Path policy;
  private final Path state;
  private final int port = Child.freePort();
  private final List<String> flags = new ArrayList<>();
  private Child process;

  Authzd(Path dir, Path policy) throws IOException {
    this.dir = dir;
    this.policy = policy;
    state = dir.resolve("authzd-state");
  }

  public static String run(String... args) throws IOException, InterruptedException {
    return Child.run(command(List.of(args)));
  }

  public int port() {
    return port;
  }

  public Path tokenFile() {
    return dir.resolve("rm.token");
  }

  public Child process() {
    return process;
  }

  /** Starts the daemon as it ships, with these flags besides those of earlier starts. */
  public void start(String... more) throws Exception {
    flags.addAll(List.of(more));
    List<String> args = new ArrayList<>(List.of("serve", "--listen=127.0.0.1:" + port));
    args.addAll(List.of("--policy=" + policy, "--state=" + state));
    args.addAll(flags);
    args.add(0, binary);
    process = new Child(new ProcessBuilder(args), dir.resolve("authzd.log"));
    process.awaitLog("msg=listening");
    if (!Files.exists(tokenFile())) {
      Files.writeString(tokenFile(), onState("token", "create", "rm", "--role=host"));
    }
  }

  /** Stops the daemon as a service manager does. */
  public void stop() {
    process.stop();
  }

  public JsonNode status() throws IOException {
    URL url = URI.create("http://127.0.0.1:" + port + "/v1/status").toURL();
    URLConnection connection = url.openConnection();
    String token = Files.readString(tokenFile()).trim();
    connection.setRequestProperty("Authorization", "Bearer " + token);
    return JSON.readTree(connection.getInputStream());
  }

  public void kill() {
    if (process != null) {
      process.kill();
    }
  }

  /** Runs a command on the daemon's state folder. */
  public String onState(String... args) throws IOException, InterruptedException {
    List<String> all = new ArrayList<>(List.of(args));
    all.add("--state=" + state);
    return Child.run(command(all));
  }

  /** The audit log's records, oldest first, that match flags of `authzd audit export`. */
  public List<JsonNode> records(String... filters) throws IOException, InterruptedException {
    List<String> args = new ArrayList<>(List.of("audit", "export"));
    args.addAll(List.of(filters));
    String lines = onState(args.toArray(String[]::new));
    return JSON.readerFor(JsonNode.class).<JsonNode>readValues(lines).readAll();
  }

  private static List<String> command(List<String> args) {
    List<String> command = new ArrayList<>(List.of(System.getProperty("authzd", "authzd")));
    command.addAll(args);
    return command;
  }
}
