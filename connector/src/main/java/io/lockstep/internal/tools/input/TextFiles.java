package io.lockstep.internal.tools.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.input_file_block_start;
import static org.apache.spark.sql.functions.input_file_name;

import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.io.Reader;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Plans the reading of CSV, TSV and JSON Lines. Spark's text reader splits and decompresses the
 * files. Its CSV and JSON readers would need a pass of their own for the types, and can neither
 * skip a title nor name the line of a fault.
 */
final class TextFiles {
  private TextFiles() {}

  static InputTable read(
      SparkSession spark, List<FileStatus> files, Format format, InputOptions options)
      throws IOException {
    if (options.skipLines != null && options.skipLines < 0) {
      throw new LockstepException("--skip-lines must be 0 or more.");
    }
    Cells cells = Cells.of(options);
    Configuration conf = spark.sparkContext().hadoopConfiguration();
    Charset charset = options.encoding == null ? UTF_8 : options.encoding;
    Path largest = Collections.max(files, Comparator.comparingLong(FileStatus::getLen)).getPath();
    Head head;
    try (Reader reader = TextScan.open(largest, conf, charset)) {
      head = Head.read(InputFiles.show(largest), reader, options.encoding == null);
    }
    TextLayout layout =
        format == Format.JSONL
            ? new JsonLayout(head, cells, options)
            : new CsvLayout(head, format, cells, options);

    List<@Nullable String[]> sample = new ArrayList<>();
    TextLayout.Records records = layout.fromStart(head.lines(), !head.complete());
    for (var record = records.next(); record != null; record = records.next()) {
      sample.add(record);
    }
    boolean complete = head.complete() && files.size() == 1;
    Selection selection =
        new Selection(layout.names(), options, i -> RowParser.holdsArrays(cells, sample, i));
    List<InputColumn> columns =
        selection.columns(
            i -> selection.demands(i) ? "" : RowParser.reasonToSkip(cells, sample, i, complete));

    var shared =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .broadcast(new SerializableConfiguration(conf));
    boolean arrays = selection.usesArrays();
    Function<RowParser, TextScan> scanner =
        parser -> new TextScan(layout, parser, charset.name(), head.assumedUtf8(), shared);
    TextScan scan =
        scanner.apply(new RowParser(cells, layout, columns, arrays, /* keepsRecords= */ false));
    TextScan keeping =
        scanner.apply(new RowParser(cells, layout, columns, arrays, /* keepsRecords= */ true));
    scan.check(head.lines(), !head.complete());
    boolean split =
        !options.multiline
            && layout.splitsAt(spark.sessionState().conf().filesMaxPartitionBytes())
            && new String(new byte[] {'\r', '\n'}, charset).equals("\r\n") // not so in UTF-16
            && !InputFiles.isHidden(largest);
    // Not Dataset.mapPartitions: it converts a row in one generated method, which for a few dozen
    // columns is too large for the JIT compiler.
    Function<TextScan, JavaRDD<Row>> rows =
        each -> split ? inSplits(spark, files, each) : byFile(spark, files, each);
    StructType schema = schema(columns, arrays);
    Supplier<Dataset<Row>> withRecords =
        () ->
            spark.createDataFrame(
                rows.apply(keeping), schema.add(Original.FIELD, DataTypes.StringType));
    return selection.table(
        spark.createDataFrame(rows.apply(scan), schema),
        columns,
        layout.original(withRecords, columns, cells));
  }

  private static JavaRDD<Row> inSplits(SparkSession spark, List<FileStatus> files, TextScan scan) {
    return spark
        .read()
        .option("recursiveFileLookup", true) // so that key=value folders add no columns
        .text(InputFiles.literalPaths(files))
        .select(
            col("value").cast(DataTypes.BinaryType), input_file_name(), input_file_block_start())
        .javaRDD()
        .mapPartitions(scan::splits);
  }

  private static JavaRDD<Row> byFile(SparkSession spark, List<FileStatus> files, TextScan scan) {
    List<Path> paths = files.stream().map(FileStatus::getPath).toList();
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(paths, paths.size())
        .flatMap(scan::file);
  }

  private static StructType schema(List<InputColumn> columns, boolean arrays) {
    var numeric = arrays ? DataTypes.createArrayType(DataTypes.DoubleType) : DataTypes.DoubleType;
    List<StructField> fields = new ArrayList<>();
    for (InputColumn column : columns) {
      var type = column.isNumeric() ? numeric : DataTypes.StringType;
      fields.add(DataTypes.createStructField(column.field(), type, true));
    }
    return DataTypes.createStructType(fields);
  }
}
