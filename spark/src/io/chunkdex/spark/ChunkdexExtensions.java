package io.chunkdex.spark;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** The class to name in {@code spark.sql.extensions}. */
public final class ChunkdexExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    Set<String> warned = ConcurrentHashMap.newKeySet(); // Spark makes a new strategy for each plan.
    extensions.injectPlannerStrategy(session -> new SkipFiles(session, warned));
    return BoxedUnit.UNIT;
  }
}
