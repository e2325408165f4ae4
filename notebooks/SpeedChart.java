import java.awt.Color;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormat;
import java.util.regex.Pattern;
import org.jfree.chart.ChartFactory;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.labels.StandardCategoryItemLabelGenerator;
import org.jfree.chart.plot.PlotOrientation;
import org.jfree.chart.plot.ValueMarker;
import org.jfree.chart.renderer.category.BarRenderer;
import org.jfree.chart.renderer.category.StandardBarPainter;
import org.jfree.data.category.DefaultCategoryDataset;

/** Draws docs/speed.png from the first table of docs/benchmarks.md, which gives the command. */
final class SpeedChart {
  public static void main(String[] arguments) throws Exception {
    String page = Files.readString(Path.of("docs/benchmarks.md"));
    String table = page.split("\n## ")[1];
    var data = new DefaultCategoryDataset();
    Pattern.compile("(?m)^\\| `(.+?)` .*\\*\\*([\\d.]+)x\\*\\*")
        .matcher(table)
        .results()
        .forEach(row -> data.addValue(Double.parseDouble(row.group(2)), "", row.group(1)));

    String axis = "times as fast as plain Spark, on two executors with no GPU";
    var chart =
        ChartFactory.createBarChart(
            null, null, axis, data, PlotOrientation.HORIZONTAL, false, false, false);
    var plot = chart.getCategoryPlot();
    plot.setBackgroundPaint(Color.WHITE);
    plot.setOutlineVisible(false);
    plot.getRangeAxis().setUpperMargin(0.1);
    plot.addRangeMarker(new ValueMarker(1, Color.BLACK, plot.getOutlineStroke()));
    var bars = (BarRenderer) plot.getRenderer();
    bars.setBarPainter(new StandardBarPainter());
    bars.setSeriesPaint(0, new Color(0x4C8BC8));
    bars.setDefaultItemLabelGenerator(
        new StandardCategoryItemLabelGenerator("{2}x", new DecimalFormat("0.0#")));
    bars.setDefaultItemLabelsVisible(true);
    ChartUtils.saveChartAsPNG(new File("docs/speed.png"), chart, 720, 60 + 22 * data.getColumnCount());
  }
}
