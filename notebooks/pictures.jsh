import static org.rapaio.jupyter.kernel.global.Global.display;

import java.awt.Color;
import java.util.List;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.LookupPaintScale;
import org.jfree.chart.renderer.xy.XYBlockRenderer;
import org.jfree.data.xy.DefaultXYZDataset;

/** Shows a chart on white. */
void show(JFreeChart chart, int width, int height) {
  chart.setBackgroundPaint(Color.WHITE);
  chart.getPlot().setBackgroundPaint(Color.WHITE);
  chart.getPlot().setOutlineVisible(false);
  display(chart.createBufferedImage(width, height));
}

/** Shows images of 8 x 8 pixels from 0 to 16, side by side. */
void showDigits(String title, List<double[]> images) {
  double[][] blocks = new double[3][64 * images.size()];
  for (int i = 0; i < blocks[0].length; i++) {
    blocks[0][i] = i / 64 * 9 + i % 8;
    blocks[1][i] = -(i % 64 / 8);
    blocks[2][i] = images.get(i / 64)[i % 64];
  }
  var data = new DefaultXYZDataset();
  data.addSeries("pixels", blocks);
  var greys = new LookupPaintScale(0, 17, Color.WHITE);
  for (int grey = 0; grey < 256; grey++) {
    greys.add(grey / 16.0, new Color(255 - grey, 255 - grey, 255 - grey));
  }
  var renderer = new XYBlockRenderer();
  renderer.setPaintScale(greys);
  var plot = new XYPlot(data, new NumberAxis(), new NumberAxis(), renderer);
  plot.getDomainAxis().setVisible(false);
  plot.getDomainAxis().setRange(-1, 9 * images.size() - 1);
  plot.getRangeAxis().setVisible(false);
  plot.getRangeAxis().setRange(-8, 1);
  plot.setDomainGridlinesVisible(false);
  plot.setRangeGridlinesVisible(false);
  var chart = new JFreeChart(title, JFreeChart.DEFAULT_TITLE_FONT.deriveFont(14f), plot, false);
  chart.setAntiAlias(false);
  chart.setTextAntiAlias(true);
  show(chart, 90 * images.size(), 120);
}
