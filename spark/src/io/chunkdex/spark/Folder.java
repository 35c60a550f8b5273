package io.chunkdex.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * The indexed folder that a relation's files lie in.
 *
 * @param index where its index is, or empty for wherever the program looks by default
 */
record Folder(Path path, String index, Configuration hadoop) {
  /** The program's name for each of Hadoop's schemes. */
  private static final Map<String, String> SCHEMES =
      Map.of("file", "file", "s3", "s3", "s3a", "s3", "s3n", "s3", "gs", "gs", "abfs", "abfs", "abfss", "abfss");

  static Folder of(LogicalRelation source, HadoopFsRelation relation) throws IOException {
    Configuration hadoop = relation.sparkSession().sessionState().newHadoopConfWithOptions(relation.options());
    // Once partitions are pruned, a table's root paths are those of the partitions.
    List<Path> roots = source.catalogTable().isDefined()
        ? List.of(new Path(source.catalogTable().get().location()))
        : asJava(relation.location().rootPaths());
    Path read = around(roots).orElseThrow(() -> new IOException("they are in several stores"));
    if (!SCHEMES.containsKey(read.toUri().getScheme())) {
      throw new IOException("it does not read " + read.toUri().getScheme() + "://");
    }
    FileSystem store = read.getFileSystem(hadoop);
    // A reader's option is in the Hadoop configuration too.
    String index = hadoop.get("chunkdex.index", relation.sparkSession().conf().get("spark.chunkdex.index", ""));
    for (Path folder = read; folder != null && index.isEmpty(); folder = folder.getParent()) {
      if (store.exists(new Path(folder, "_chunkdex"))) {
        return new Folder(folder, "", hadoop);
      }
    }
    if (index.isEmpty() && System.getenv("CHUNKDEX_INDEX") == null) {
      throw new IOException("no index is there or above: run `chunkdex create`, or set the option chunkdex.index");
    }
    return new Folder(store.getFileStatus(read).isFile() ? read.getParent() : read, index.replaceFirst("^s3[an]:", "s3:"), hadoop);
  }

  /** Returns the deepest path that is, or holds, each of the paths. */
  static Optional<Path> around(List<Path> paths) {
    Path common = paths.isEmpty() ? null : paths.get(0);
    for (Path path : paths) {
      while (common != null && !asFolder(path).startsWith(asFolder(common))) {
        common = common.getParent();
      }
    }
    return Optional.ofNullable(common);
  }

  private static String asFolder(Path path) {
    return path.isRoot() ? path.toString() : path + "/";
  }

  /** Returns the folder as the program's DATA. */
  String url() {
    URI uri = path.toUri();
    // An argument that is not ASCII would be at the mercy of the locale.
    String escaped = URLEncoder.encode(uri.getPath(), StandardCharsets.UTF_8).replace("+", "%20").replace("%2F", "/");
    return SCHEMES.get(uri.getScheme()) + "://" + Objects.toString(uri.getRawAuthority(), "") + escaped;
  }

  /** Returns the name of a file or a folder within this one. A table's partition can lie elsewhere. */
  Optional<String> nameOf(Path inner) {
    String own = asFolder(path);
    return inner.toString().startsWith(own) ? Optional.of(inner.toString().substring(own.length())) : Optional.empty();
  }
}
