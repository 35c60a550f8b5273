package io.chunkdex.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/** Spark's own listing, less some versions of some files. Equal ones let Spark reuse an exchange. */
record ChunkdexFileIndex(FileIndex whole, Set<Version> ruledOut) implements FileIndex {
  /** One version of a file, as Spark's listing tells them apart. */
  record Version(Path path, long size, long modified) {
    static Version of(FileStatus file) {
      return new Version(file.getPath(), file.getLen(), file.getModificationTime());
    }
  }

  @Override
  public Seq<PartitionDirectory> listFiles(Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    List<PartitionDirectory> partitions = new ArrayList<>();
    for (PartitionDirectory partition : asJava(whole.listFiles(partitionFilters, dataFilters))) {
      List<FileStatusWithMetadata> kept =
          asJava(partition.files()).stream().filter(file -> !ruledOut.contains(Version.of(file.fileStatus()))).toList();
      if (!kept.isEmpty()) {
        partitions.add(new PartitionDirectory(partition.values(), SkipFiles.seqOf(kept)));
      }
    }
    return SkipFiles.seqOf(partitions);
  }

  @Override
  public Seq<Path> rootPaths() {
    return whole.rootPaths();
  }

  @Override
  public String[] inputFiles() {
    return whole.inputFiles();
  }

  @Override
  public void refresh() {
    whole.refresh();
  }

  @Override
  public long sizeInBytes() {
    return whole.sizeInBytes();
  }

  @Override
  public StructType partitionSchema() {
    return whole.partitionSchema();
  }

  @Override
  public String toString() {
    return "Chunkdex" + whole;
  }
}
