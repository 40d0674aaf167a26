package dev.lockstep.jobs.internal.report;

/** What a report compares a model's scores with. */
public enum Baseline {
  CONSTANT(
      "constant predictor",
      "A constant predictor gives every row the same answer, and is the score to beat."),
  POPULARITY(
      "popularity",
      "Popularity gives every user the items with the most events, and is the score to beat.");

  final String title;
  final String meaning;

  Baseline(String title, String meaning) {
    this.title = title;
    this.meaning = meaning;
  }
}
