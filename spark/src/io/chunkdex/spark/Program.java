package io.chunkdex.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.RuntimeConfig;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;

/** Asks the chunkdex program, on the driver, which files the index rules out. */
final class Program {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The variable that the program reads for each of S3A's settings. */
  private static final Map<String, String> S3A_SETTINGS = Map.of(
      "endpoint", "AWS_ENDPOINT_URL_S3",
      "endpoint.region", "AWS_REGION",
      "access.key", "AWS_ACCESS_KEY_ID",
      "secret.key", "AWS_SECRET_ACCESS_KEY",
      "session.token", "AWS_SESSION_TOKEN");

  private final RuntimeConfig settings;
  private final Folder folder;

  record Answer(String index, Set<ChunkdexFileIndex.Version> ruledOut) {}

  Program(HadoopFsRelation relation, Folder folder) {
    this.settings = relation.sparkSession().conf();
    this.folder = folder;
  }

  Answer ruleOut(List<FileStatus> files, JsonNode filter) throws IOException, InterruptedException {
    ObjectNode request = JSON.createObjectNode().set("filter", filter);
    Folder.around(files.stream().map(file -> file.getPath().getParent()).toList())
        .flatMap(folder::nameOf)
        .filter(name -> !name.isEmpty())
        .ifPresent(name -> request.put("folder", name + "/"));
    JsonNode reply = run(request);

    Map<String, JsonNode> named = new HashMap<>();
    reply.required("files").forEach(file -> named.put(file.required("name").asText(), file));
    Set<ChunkdexFileIndex.Version> ruledOut = new HashSet<>();
    for (FileStatus file : files) {
      if (folder.nameOf(file.getPath()).map(named::get).filter(listed -> isSame(file, listed)).isPresent()) {
        ruledOut.add(ChunkdexFileIndex.Version.of(file));
      }
    }
    return new Answer(reply.required("index").asText(), ruledOut);
  }

  /**
   * The program has checked its own listing against the index, by ETag. This checks that Spark's, which
   * may be older, has the same file. The times of S3 and Azure are given in whole seconds.
   */
  private static boolean isSame(FileStatus file, JsonNode listed) {
    long modified = listed.required("modified_ms").asLong();
    return file.getLen() == listed.required("size").asLong()
        && (modified == file.getModificationTime() || modified == file.getModificationTime() / 1000 * 1000);
  }

  private JsonNode run(JsonNode request) throws IOException, InterruptedException {
    String program = settings.get("spark.chunkdex.binary", System.getenv().getOrDefault("CHUNKDEX_BINARY", "chunkdex"));
    long seconds = JavaUtils.timeStringAsSec(settings.get("spark.chunkdex.timeout", "60s"));
    ProcessBuilder builder = new ProcessBuilder(program, "rule-out", "--index=" + folder.index(), folder.url());
    if (folder.url().startsWith("s3:")) {
      shareS3Settings(builder.environment());
    }
    // Files, unlike pipes, need no threads to keep them flowing. Only this user can read the folder.
    File scratch = Files.createTempDirectory("chunkdex").toFile();
    try {
      File input = new File(scratch, "request");
      File output = new File(scratch, "reply");
      File errors = new File(scratch, "errors");
      JSON.writeValue(input, request);
      Process process = builder.redirectInput(input).redirectOutput(output).redirectError(errors).start();
      try {
        if (!process.waitFor(seconds, TimeUnit.SECONDS)) {
          throw new IOException(program + " took longer than spark.chunkdex.timeout, which is " + seconds + "s");
        }
      } finally {
        process.destroyForcibly();
      }
      if (process.exitValue() != 0) {
        throw new IOException(program + " exited with " + process.exitValue() + ": " + Files.readString(errors.toPath()).strip());
      }
      return JSON.readTree(output);
    } finally {
      FileUtils.deleteQuietly(scratch);
    }
  }

  private void shareS3Settings(Map<String, String> environment) {
    String ofBucket = "fs.s3a.bucket." + folder.path().toUri().getAuthority() + ".";
    Map<String, String> shared = new HashMap<>();
    S3A_SETTINGS.forEach((name, variable) -> {
      String value = folder.hadoop().getTrimmed(ofBucket + name, folder.hadoop().getTrimmed("fs.s3a." + name, ""));
      if (!value.isEmpty()) {
        shared.put(variable, value);
      }
    });
    String protocol = folder.hadoop().getBoolean("fs.s3a.connection.ssl.enabled", true) ? "https://" : "http://";
    shared.computeIfPresent("AWS_ENDPOINT_URL_S3", (variable, endpoint) -> endpoint.contains("://") ? endpoint : protocol + endpoint);
    if (shared.containsKey("AWS_ACCESS_KEY_ID")) {
      environment.remove("AWS_SESSION_TOKEN"); // It belongs to other keys.
    }
    environment.putAll(shared);
  }
}
