package io.github.yarnauthzd;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** Reads the manual's tables. The system property docs names its folder. */
final class Manual {
  private static final Pattern NAME = Pattern.compile("`([^`]+)`");

  private Manual() {}

  /** A row of a table, split after its first cell. */
  record Row(String first, String rest) {}

  /** The rows of every table under a heading of a page. */
  static List<Row> rows(String page, String heading) throws IOException {
    String text = Files.readString(Path.of(System.getProperty("docs"), page));
    String section = text.split("## " + heading + "\n")[1].split("\n## ")[0];
    return section
        .lines()
        .filter(line -> line.startsWith("|"))
        .map(line -> line.split("\\|", 3))
        .map(cells -> new Row(cells[1].trim(), cells[2]))
        .toList();
  }

  /** What a cell has in backquotes. */
  static List<String> names(String cell) {
    return NAME.matcher(cell).results().map(name -> name.group(1)).toList();
  }
}
