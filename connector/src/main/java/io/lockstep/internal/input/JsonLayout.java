package io.lockstep.internal.input;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.lockstep.core.LockstepException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** JSON Lines: one object on each line, and one column for each key in the head. */
final class JsonLayout implements Layout {
  private static final long serialVersionUID = 1L;
  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).build();

  private final Map<String, Integer> indexes = new LinkedHashMap<>();
  private final Cells cells;
  private final int skipLines;
  private final boolean needsEveryNumber;

  JsonLayout(Head head, Cells cells, InputOptions options) {
    if (".".equals(options.thousands)) {
      throw new LockstepException("In JSON a point is the decimal mark. Leave out --thousands.");
    }
    this.cells = cells;
    skipLines = options.skipLines == null ? 0 : options.skipLines;
    needsEveryNumber = options.columns.isEmpty();
    Lines lines = head.lines();
    boolean more = lines.skip(skipLines);
    while (more) {
      more = readObject(lines, (key, value) -> indexes.putIfAbsent(key, indexes.size()));
    }
    options.addedKeys.forEach(key -> indexes.putIfAbsent(key.strip(), indexes.size()));
    if (indexes.isEmpty()) {
      throw new LockstepException(head.file() + " has no keys in its first lines.");
    }
  }

  @Override
  public List<String> names() {
    return List.copyOf(indexes.keySet());
  }

  @Override
  public boolean splitsAt(long bytes) {
    return skipLines == 0;
  }

  @Override
  public Records fromStart(Lines lines, boolean cutShort) {
    return lines.skip(skipLines) ? fromMiddle(lines) : () -> null;
  }

  @Override
  public Records fromMiddle(Lines lines) {
    return () -> next(lines);
  }

  private String @Nullable [] next(Lines lines) {
    String[] record = new String[indexes.size()];
    Arrays.fill(record, "");
    BiConsumer<String, String> store =
        (key, value) -> {
          Integer index = indexes.get(key);
          if (index != null) {
            record[index] = value;
          } else if (needsEveryNumber && cells.isNumber(value)) {
            throw lines.error(
                ("the key %1$s holds a number, but is not in the first lines. Pass --add-key %1$s,"
                        + " or choose the keys with --columns.")
                    .formatted(Cells.show(key)));
          }
        };
    return readObject(lines, store) ? record : null;
  }

  /** Hands over the next object's keys and values as text; false at the end. */
  private static boolean readObject(Lines lines, BiConsumer<String, String> entries) {
    String line = lines.next();
    while (line != null && line.isBlank()) {
      line = lines.next();
    }
    if (line == null) {
      return false;
    }
    try (JsonParser parser = JSON.createParser(line)) {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        throw notAnObject(lines, line);
      }
      for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
        String value =
            parser.nextToken().isStructStart()
                ? parser.readValueAsTree().toString()
                : parser.getValueAsString("");
        entries.accept(key.strip(), value.strip());
      }
      if (parser.nextToken() != null) {
        throw notAnObject(lines, line);
      }
      return true;
    } catch (JsonProcessingException e) {
      throw notAnObject(lines, line);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static LockstepException notAnObject(Lines lines, String line) {
    return lines.error(
        ("%s is not one valid JSON object. JSON Lines has a whole {...} on each line, with no array"
                + " around them and no comma after. For another format, pass --format.")
            .formatted(Cells.show(line)));
  }
}
