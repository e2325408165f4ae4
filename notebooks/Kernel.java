import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.rapaio.jupyter.kernel.MainApp;
import org.rapaio.jupyter.kernel.channels.Channels;
import org.rapaio.jupyter.kernel.core.ConnectionProperties;
import org.rapaio.jupyter.kernel.core.Transform;

/**
 * Starts the Java kernel. Its own main class listens before it has a table of handlers, and hangs
 * if Jupyter's first request arrives in between. With an empty table, Jupyter just asks again.
 */
final class Kernel {
  public static void main(String[] arguments) throws Exception {
    Logger.getLogger("").setLevel(Level.SEVERE);
    String connection = Files.readString(Path.of(arguments[0]));
    var channels = new Channels(Transform.fromJson(connection, ConnectionProperties.class));
    var handlers = Channels.class.getDeclaredField("handlers");
    handlers.setAccessible(true);
    handlers.set(channels, Map.of());
    channels.connect(MainApp.kernel);
    channels.joinUntilClose();
  }
}
