package dev.lockstep.data.internal;

import java.util.Locale;
import java.util.Set;

/**
 * Tells pictures by their names. Every table asks, so it is apart from {@link Photo}, which needs
 * the java.desktop module.
 */
public final class PictureNames {
  /** Formats with no decoder are here too, so that their files are refused and not passed over. */
  private static final Set<String> EXTENSIONS =
      Set.of("png", "jpg", "jpeg", "jfif", "gif", "bmp", "tif", "tiff", "webp", "heic", "avif");

  private PictureNames() {}

  /** Whether a file's name ends as a picture's does. */
  public static boolean isNamedAsOne(String name) {
    int dot = name.lastIndexOf('.');
    return dot > 0
        && name.length() - dot <= ".jpeg".length()
        && EXTENSIONS.contains(name.substring(dot + 1).toLowerCase(Locale.ROOT));
  }
}
