package io.chunkdex.spark;

import static scala.jdk.javaapi.CollectionConverters.asJava;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Turns a scan's filters into the program's, which is true of every row that they are.
 *
 * <p>Whatever has no sure equivalent is left out. The program leaves out more: the tests of columns
 * that some file stores in a type which Spark would have to convert.
 */
final class Filters {
  /** The program's name for each of Spark's types. A string with a collation has another name. */
  private static final Map<String, String> TYPES = Map.ofEntries(
      Map.entry("boolean", "boolean"), Map.entry("byte", "int"), Map.entry("short", "int"), Map.entry("integer", "int"),
      Map.entry("long", "int"), Map.entry("float", "float"), Map.entry("double", "double"), Map.entry("string", "text"),
      Map.entry("binary", "binary"), Map.entry("date", "date"), Map.entry("timestamp", "timestamp"), Map.entry("timestamp_ntz", "timestamp"));

  private static final Map<String, String> MIRRORED = Map.of("=", "=", "<=>", "<=>", "<", ">", "<=", ">=", ">", "<", ">=", "<=");

  // Spark may shift days and times before 1900 from one calendar to another.
  private static final long FIRST_DAY = LocalDate.of(1901, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private final HadoopFsRelation relation;
  private final boolean orc;
  private final boolean byPosition;
  /** How many microseconds a timestamp in Spark can be from the index's. */
  private final long slack;

  private record Column(List<String> path, DataType type) {}

  Filters(HadoopFsRelation relation) {
    this.relation = relation;
    Configuration hadoop = relation.sparkSession().sessionState().newHadoopConfWithOptions(relation.options());
    orc = relation.fileFormat() instanceof OrcFileFormat;
    byPosition = orc && hadoop.getBoolean("orc.force.positional.evolution", false);
    // Spark always drops nanoseconds. It reads ORC's and Impala's times in a zone of its own.
    boolean shifts = orc || relation.sparkSession().sessionState().conf().isParquetINT96TimestampConversion();
    slack = shifts ? TimeUnit.DAYS.toMicros(2) : 1;
  }

  Optional<JsonNode> translate(List<Expression> filters) {
    return byPosition ? Optional.empty() : all(filters.stream().map(this::translate));
  }

  private Optional<JsonNode> translate(Expression filter) {
    if (filter instanceof And and) {
      return translate(List.of(and.left(), and.right()));
    }
    if (filter instanceof Or or) {
      return any(Stream.of(translate(or.left()), translate(or.right())));
    }
    if (filter instanceof InSet in) {
      return test(in.child(), "=", asJava(in.hset()));
    }
    if (filter instanceof In in && asJava(in.list()).stream().allMatch(Literal.class::isInstance)) {
      return test(in.value(), "=", asJava(in.list()).stream().map(item -> ((Literal) item).value()).toList());
    }
    if (filter instanceof BinaryComparison comparison && MIRRORED.containsKey(comparison.symbol())) {
      if (comparison.right() instanceof Literal literal && literal.value() != null) {
        return test(comparison.left(), comparison.symbol(), List.of(literal.value()));
      }
      if (comparison.left() instanceof Literal literal && literal.value() != null) {
        return test(comparison.right(), MIRRORED.get(comparison.symbol()), List.of(literal.value()));
      }
    }
    return Optional.empty();
  }

  private static Optional<JsonNode> all(Stream<Optional<JsonNode>> filters) {
    List<JsonNode> known = filters.flatMap(Optional::stream).toList();
    return known.isEmpty() ? Optional.empty() : Optional.of(join("and", known));
  }

  private static Optional<JsonNode> any(Stream<Optional<JsonNode>> filters) {
    List<Optional<JsonNode>> each = filters.toList();
    return each.contains(Optional.empty()) ? Optional.empty() : Optional.of(join("or", each.stream().map(Optional::get).toList()));
  }

  /** Joins filters, without nesting those that are joined in the same way: JSON's depth is limited. */
  private static JsonNode join(String word, List<JsonNode> filters) {
    List<JsonNode> flat = new ArrayList<>();
    for (JsonNode filter : filters) {
      (filter.has(word) ? filter.get(word) : List.of(filter)).forEach(flat::add);
    }
    ObjectNode joined = JsonNodeFactory.instance.objectNode();
    joined.putArray(word).addAll(flat);
    return joined;
  }

  private Optional<JsonNode> test(Expression tested, String symbol, Collection<Object> literals) {
    Optional<List<String>> path = pathOf(tested);
    String type = tested.dataType() instanceof DecimalType ? "decimal" : TYPES.get(tested.dataType().typeName());
    List<Object> values = literals.stream().filter(Objects::nonNull).toList(); // NULL equals nothing.
    if (path.isEmpty() || type == null || !values.stream().allMatch(value -> meansTheSame(type, value))) {
      return Optional.empty();
    }
    Column column = new Column(path.get(), tested.dataType());
    String op = symbol.equals("=") || symbol.equals("<=>") ? "in" : symbol;
    if (!type.equals("timestamp")) {
      return Optional.of(leaf(column, type, op, values));
    }
    return any(values.stream().map(value -> {
      JsonNode after = leaf(column, type, ">=", List.of((Long) value - slack));
      JsonNode before = leaf(column, type, "<=", List.of((Long) value + slack));
      return Optional.of(op.equals("in") ? join("and", List.of(after, before)) : op.startsWith(">") ? after : before);
    }));
  }

  private static boolean meansTheSame(String type, Object value) {
    if (type.equals("date") || type.equals("timestamp")) {
      long day = type.equals("date") ? (Integer) value : TimeUnit.MICROSECONDS.toDays((Long) value);
      return FIRST_DAY <= day && day <= LAST_DAY;
    }
    return !(value instanceof UTF8String text) || text.isValid();
  }

  private JsonNode leaf(Column column, String type, String op, List<Object> values) {
    ObjectNode leaf = JsonNodeFactory.instance.objectNode().put("type", type).put("op", op);
    if (column.type() instanceof DecimalType decimal) {
      leaf.put("scale", decimal.scale());
    } else if (type.equals("int")) {
      leaf.put("bits", Byte.SIZE * column.type().defaultSize());
    } else if (type.equals("text")) {
      leaf.put("trims", orc); // when it reads a file's CHAR as a string
    }
    column.path().forEach(leaf.putArray("column")::add);
    values.stream().map(Filters::textOf).forEach(leaf.putArray("values")::add);
    return leaf;
  }

  private static String textOf(Object value) {
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    if (value instanceof Float number) {
      return Double.toString(number); // Its own shortest digits would be another double.
    }
    return value instanceof Decimal decimal ? decimal.toJavaBigDecimal().toPlainString() : value.toString();
  }

  /** Returns the names that lead to a column of the files, or to a member of a struct. */
  private Optional<List<String>> pathOf(Expression tested) {
    if (tested instanceof GetStructField member && isAsStored(member.childSchema().apply(member.ordinal()).metadata())) {
      String name = member.childSchema().apply(member.ordinal()).name();
      return pathOf(member.child()).map(outer -> Stream.concat(outer.stream(), Stream.of(name)).toList());
    }
    if (tested instanceof AttributeReference column && isAsStored(column.metadata())
        && Arrays.stream(relation.dataSchema().fields()).anyMatch(field -> field.name().equals(column.name()) && isAsStored(field.metadata()))) {
      return Optional.of(List.of(column.name()));
    }
    return Optional.empty();
  }

  /** Reports whether a column is free of a default, a field id, and Spark's own marks, such as that of CHAR. */
  private static boolean isAsStored(Metadata metadata) {
    String json = metadata.json();
    return !json.contains("\"__") && !metadata.contains("EXISTS_DEFAULT") && !metadata.contains("parquet.field.id");
  }
}
