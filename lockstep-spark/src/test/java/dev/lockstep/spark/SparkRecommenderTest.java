package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.Recommendations;
import dev.lockstep.model.Recommender;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Vocabulary;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.recommend.Catalogue;
import dev.lockstep.model.internal.recommend.NextItemNetwork;
import dev.lockstep.model.internal.recommend.RecommenderSizes;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkRecommenderTest {
  @Test
  void aFrameOfEventsGetsWhatJavaRecommends(@TempDir Path folder) {
    ObjectNode description =
        (ObjectNode)
            Json.parse(
                """
        {"architecture": {"type": "two_tower", "embedding_dim": 8}, "job": {"data": {"user": "who", "item": "what", "time": "at"}}}
        """);
    RecommenderSpec spec =
        new RecommenderSpec(
            RecommenderSizes.read(Setting.root(description, path -> path).get("architecture")),
            new Catalogue(
                IntStream.range(0, 20).mapToObj(Integer::toString).toList(),
                LongStream.range(0, 20).map(id -> 30 - id).toArray()),
            new Features(
                List.of(new CategoryColumn("plan", Vocabulary.of(List.of("free", "paid"))))),
            null);
    try (NextItemNetwork network = new NextItemNetwork(spec)) {
      ModelFiles.write(folder, network, description.setAll(spec.toJson()), null);
    }
    Dataset<Row> events =
        Local.frame(
            "who string, what long, at double, plan string",
            Stream.of(
                RowFactory.create("a", 5L, 3.0, "paid"),
                RowFactory.create("b", 99L, 1.0, "free"),
                RowFactory.create("a", 7L, 1.0, "free"),
                RowFactory.create("a", 6L, 3.0, "paid"),
                RowFactory.create("a", 1L, null, "free"),
                RowFactory.create("c", 7L, 1.0, null)));

    Dataset<Row> found = LockstepRecommender.load(folder.toString()).recommend(events, 4).cache();

    assertThat(found.columns()).containsExactly("who", "rank", "what", "score");
    try (Recommender model = Recommender.load(folder)) {
      Map.of(
              "a",
              new Recommender.User(List.of(7, 5, 6), Map.of("plan", "paid")),
              "b",
              Recommender.User.of(List.of()),
              "c",
              Recommender.User.of(List.of(7)))
          .forEach(
              (name, user) -> {
                Recommendations expected = model.recommendAll(List.of(user), 4).get(0);
                Dataset<Row> own = found.where("who = '" + name + "'");
                assertThat(own.collectAsList().stream().map(row -> row.getString(2)))
                    .containsExactlyElementsOf(expected.items());
                assertThat(Local.doubles(own, "score")[0])
                    .isCloseTo(expected.scores().get(0), within(1e-5));
              });
    }
  }
}
