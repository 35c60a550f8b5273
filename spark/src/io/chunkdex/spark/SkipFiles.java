package io.chunkdex.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;
import static scala.jdk.javaapi.CollectionConverters.asScala;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileSourceStrategy;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.collection.immutable.Seq;

/**
 * Plans a scan as Spark would, and then takes out of it the files that the index rules out.
 *
 * <p>It acts after the optimizer, so the filters are final, and logical plans, by which Spark finds
 * cached data, stay as they are.
 */
final class SkipFiles extends SparkStrategy {
  private static final Logger LOG = LoggerFactory.getLogger(SkipFiles.class);

  private final SparkSession session;
  private final Set<String> warned;

  SkipFiles(SparkSession session, Set<String> warned) {
    this.warned = warned;
    this.session = session;
  }

  static <T> Seq<T> seqOf(List<T> items) {
    return asScala(items).toList();
  }

  /** Returns no plan where Spark's own is to be used. */
  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    LogicalPlan leaf = plan;
    while (leaf instanceof Project || leaf instanceof Filter) {
      leaf = leaf.children().head();
    }
    List<SparkPlan> plans = new ArrayList<>();
    if (leaf instanceof LogicalRelation source && isPlainFiles(source) && isEnabled()) {
      for (SparkPlan usual : asJava(FileSourceStrategy.apply(plan))) {
        plans.add(withFewerFiles(usual, source));
      }
    }
    return seqOf(plans);
  }

  private boolean isEnabled() {
    return Boolean.parseBoolean(session.conf().get("spark.chunkdex.enabled", "true"));
  }

  /** Table formats have their own subclasses, which may rename and convert columns. */
  private static boolean isPlainFiles(LogicalRelation source) {
    if (!(source.relation() instanceof HadoopFsRelation relation) || source.isStreaming()) {
      return false;
    }
    Class<?> format = relation.fileFormat().getClass();
    FileIndex files = relation.location();
    return (format == ParquetFileFormat.class || format == OrcFileFormat.class)
        && (files instanceof PartitioningAwareFileIndex || files instanceof CatalogFileIndex);
  }

  private SparkPlan withFewerFiles(SparkPlan plan, LogicalRelation source) {
    if (!(plan instanceof FileSourceScanExec scan)) {
      return plan.mapChildren(child -> withFewerFiles(child, source));
    }
    try {
      return narrow(scan, source);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (IOException | RuntimeException | LinkageError e) {
      Object what = source.catalogTable().isDefined()
          ? source.catalogTable().get().identifier()
          : Folder.around(asJava(scan.relation().location().rootPaths())).orElse(null);
      if (warned.add(what + " " + e.getClass())) {
        LOG.warn("chunkdex skips no files of {}: {}", what, e instanceof IOException ? e.getMessage() : e.toString());
      }
    }
    return scan;
  }

  private SparkPlan narrow(FileSourceScanExec scan, LogicalRelation source) throws IOException, InterruptedException {
    HadoopFsRelation relation = scan.relation();
    Optional<JsonNode> filter = scan.dataFilters().isEmpty() ? Optional.empty() : new Filters(relation).translate(asJava(scan.dataFilters()));
    List<FileStatus> files = filter.isPresent() ? filesOf(scan) : List.of();
    if (files.isEmpty()) {
      return scan;
    }
    Program.Answer answer = new Program(relation, Folder.of(source, relation)).ruleOut(files, filter.get());
    String note = "chunkdex(index=%s, skipped %d of %d files)".formatted(answer.index(), answer.ruledOut().size(), files.size());
    HadoopFsRelation narrowed = new NarrowedRelation(relation, new ChunkdexFileIndex(relation.location(), answer.ruledOut()), note);
    // The scan's constructor differs from one Spark to the next.
    Object[] arguments = new Object[scan.productArity()];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = scan.productElement(i) == relation ? narrowed : scan.productElement(i);
    }
    return scan.makeCopy(arguments);
  }

  /** Returns the files that are left by the partition filters whose values are known before the query runs. */
  private static List<FileStatus> filesOf(FileSourceScanExec scan) {
    List<Expression> known = asJava(scan.partitionFilters()).stream().filter(e -> !SubqueryExpression.hasSubquery(e)).toList();
    List<FileStatus> files = new ArrayList<>();
    for (PartitionDirectory partition : asJava(scan.relation().location().listFiles(seqOf(known), scan.dataFilters()))) {
      asJava(partition.files()).forEach(file -> files.add(file.fileStatus()));
    }
    return files;
  }

  /** A relation's name is the one part of a scan's line in a plan that is never cut short. */
  private static final class NarrowedRelation extends HadoopFsRelation {
    private static final long serialVersionUID = 1;
    private final String name;

    NarrowedRelation(HadoopFsRelation whole, FileIndex files, String note) {
      super(files, whole.partitionSchema(), whole.dataSchema(), whole.bucketSpec(), whole.fileFormat(), whole.options(), whole.sparkSession());
      name = whole + " " + note;
    }

    @Override
    public String toString() {
      return name;
    }
  }
}
