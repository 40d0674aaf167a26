package dev.lockstep.jobs.internal.survey;

import dev.lockstep.data.internal.Photo;
import dev.lockstep.data.internal.PictureNames;
import dev.lockstep.model.internal.cells.Pictures;
import dev.lockstep.model.internal.columns.ImageColumn;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds whether a column's cells name pictures, and how large those are. */
final class PictureSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** Larger pictures are scaled down to this, unless the job gives a size. */
  private static final int USUAL_SIZE = 64;

  private long named;
  private boolean anyExists;
  private int longestSide;

  /** Takes a text of a column whose kind is open. */
  void addName(String text, SurveyedRows.Occurrence occurrence) {
    Path folder = occurrence.rows().folder();
    if (folder != null && PictureNames.isNamedAsOne(text) && !text.contains("://")) {
      named += occurrence.count();
      anyExists = anyExists || Pictures.file(text, folder).filter(Files::isRegularFile).isPresent();
    }
  }

  /**
   * Takes a cell that must be a picture. Its header is read only while that may change the size.
   */
  void add(String column, Object cell, SurveyedRows.Occurrence occurrence) {
    if (longestSide < USUAL_SIZE && occurrence.training() > 0) {
      int side = Pictures.read(column, cell, occurrence.rows().folder(), Photo::longerSide);
      longestSide = Math.max(longestSide, side);
    }
  }

  void merge(PictureSurvey other) {
    named += other.named;
    anyExists |= other.anyExists;
    longestSide = Math.max(longestSide, other.longestSide);
  }

  /** Whether most of so many cells are named as pictures are. */
  boolean namesMostOf(long cells) {
    return 2 * named > cells;
  }

  boolean anyExists() {
    return anyExists;
  }

  /** Whether files beside the table have had a say. */
  boolean looksAtFiles() {
    return named > 0 || longestSide > 0;
  }

  ImageColumn fit(String name, ImageSpec spec) {
    return spec.column(name, Math.max(ImageColumn.LEAST_SIZE, Math.min(USUAL_SIZE, longestSide)));
  }
}
