package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.Ranks;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.model.Model;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.PartialLoad;
import dev.lockstep.nn.Sequential;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loading part of a model's weights, into a module and as a trainer's first weights. */
class PartialLoadTest {
  private static final PartialLoad FITTING = PartialLoad.allThatFit();

  private final Scope scope = Scope.open();

  @AfterEach
  void free() {
    scope.close();
  }

  private static Module network(int classes) {
    return Sequential.of(
        new Linear(3, 4), new BatchNorm(4), new Linear(4, 4), new Linear(4, classes));
  }

  private static Tensors sevens(Module module) {
    return module.state().map(tensor -> tensor.copy().fill(7));
  }

  private static double[] values(Module module, String name) {
    return module.state().get(name).toDoubleArray();
  }

  @Test
  void whatFitsIsLoadedAndTheRestIsReportedAndKept() {
    try (Module earlier = network(2);
        Module model = network(5)) {
      Map<String, Tensor> given =
          new LinkedHashMap<>(sevens(earlier).with("extra", Tensor.zeros(1)).asMap());
      given.remove("0.bias");
      Tensors before = model.state().map(Tensor::copy);

      LoadReport report = model.loadState(Tensors.of(given), FITTING.exclude("2.w*"));

      assertThat(report.missing()).containsExactly("0.bias");
      assertThat(report.unexpected()).containsExactly("extra");
      assertThat(report.excluded()).containsExactly("2.weight");
      assertThat(report.mismatched())
          .containsExactly(
              new LoadReport.Mismatch("3.weight", List.of(2L, 4L), List.of(5L, 4L)),
              new LoadReport.Mismatch("3.bias", List.of(2L), List.of(5L)));
      assertThat(report.loaded()).containsKeys("0.weight", "1.running_mean", "2.bias");
      before
          .asMap()
          .forEach(
              (name, fresh) ->
                  assertThat(values(model, name))
                      .as(name)
                      .containsExactly(
                          (report.loaded().containsKey(name) ? given.get(name) : fresh)
                              .toDoubleArray()));
    }
  }

  @Test
  void aTiedWeightThatIsLoadedUnderOneNameIsLoadedUnderAll() {
    Linear first = new Linear(2, 2, false);
    try (Module model = Sequential.of(first, new Linear(first.weight(), null))) {
      Tensors one = Tensors.of("0.weight", Tensor.zeros(2, 2).fill(7));
      Map<String, String> both = Map.of("0.weight", "0.weight", "1.weight", "0.weight");

      model.loadState(one);

      assertThat(values(model, "1.weight")).containsOnly(7);
      assertThat(model.loadState(one, FITTING).loaded()).isEqualTo(both);
      assertThat(model.loadState(model.state(), FITTING.exclude("1")).loaded()).isEqualTo(both);
      assertThatThrownBy(() -> model.loadState(one, FITTING.exclude("0")))
          .hasMessageContaining("1.weight is missing");
    }
  }

  @Test
  void theLongestPrefixIsRenamedAndDisplacesWhatHadThatName() {
    Tensors given =
        Tensors.of("net.a.bias", Tensor.zeros(4).fill(1))
            .with("net.2.bias", Tensor.zeros(4).fill(2))
            .with("network.bias", Tensor.zeros(4))
            .with("0.bias", Tensor.zeros(4));
    try (Module model = network(2)) {
      LoadReport report = model.loadState(given, FITTING.rename("net", "").rename("net.a", "0"));

      assertThat(report.loaded()).isEqualTo(Map.of("0.bias", "net.a.bias", "2.bias", "net.2.bias"));
      assertThat(report.unexpected()).containsExactlyInAnyOrder("0.bias", "network.bias");
      assertThat(values(model, "0.bias")).containsOnly(1);
      assertThat(values(model, "2.bias")).containsOnly(2);
      assertThat(
              model
                  .loadState(Tensors.of("bias", Tensor.zeros(2)), FITTING.rename("", "3"))
                  .loaded())
          .containsOnlyKeys("3.bias");
    }
  }

  @Test
  void aLoadThatWouldNotDoWhatWasMeantIsRefusedAndChangesNothing() {
    try (Module earlier = network(2);
        Module model = network(5)) {
      Tensors given = sevens(earlier);
      Map.of(
              FITTING.exclude("*"), "all are excluded",
              FITTING.rename("", "encoder"),
                  "none of the weights can be loaded: 0.weight is missing",
              FITTING.exclude("3.wieght"), "to exclude. Did you mean \"3.weight\"?",
              FITTING.rename("head", "3"), "there is no \"head\" to rename",
              FITTING.rename("0", "x").rename("2", "x"), "both 0.weight and 2.weight")
          .forEach(
              (part, message) ->
                  assertThatThrownBy(() -> model.loadState(given, part))
                      .hasMessageContaining(message));
      assertThatThrownBy(() -> model.loadState(given))
          .hasMessageContainingAll(
              "3.bias has the shape [2] where the model has [5]", "PartialLoad");
      assertThat(values(model, "0.weight")).doesNotContain(7);
    }
  }

  @Test
  void everyRankStartsFromThePartThatFitsAndListenersHearOfTheRest(@TempDir Path folder) {
    Path file = folder.resolve("earlier.safetensors");
    try (Module earlier = network(2)) {
      Safetensors.write(file, sevens(earlier));
    }
    Dataset rows = Datasets.of(new float[8][3], new int[8]);
    List<String> notices = new CopyOnWriteArrayList<>();
    List<double[]> bodies = new CopyOnWriteArrayList<>();
    List<double[]> heads = new CopyOnWriteArrayList<>();
    Listener listener =
        new Listener() {
          @Override
          public void onStart(Training training) {
            bodies.add(values(training.model(), "2.weight"));
            heads.add(values(training.model(), "3.weight"));
          }

          @Override
          public void onNotice(Training training, String message) {
            notices.add(message);
          }
        };

    Ranks.run(
        2,
        ranks -> {
          Trainer.builder()
              .model(() -> network(5))
              .loss(Losses.crossEntropy())
              .replicas(1)
              .initialWeights(file, FITTING)
              .communicator(ranks)
              .listener(listener)
              .build()
              .fit(rows)
              .close();
          return true;
        });

    assertThat(bodies).hasSize(2).allSatisfy(body -> assertThat(body).containsOnly(7));
    try (Replicas fresh = Replicas.builder().model(() -> network(5)).build()) {
      assertThat(heads)
          .allSatisfy(
              head -> assertThat(head).containsExactly(values(fresh.model().module(), "3.weight")));
    }
    assertThat(notices)
        .filteredOn(notice -> notice.startsWith("initial weights: loaded"))
        .singleElement()
        .asString()
        .contains("3.weight has the shape [2, 4] where the model has [5, 4]");
  }

  @Test
  void replicasStartFromPartOfAModel() {
    assertStartFromPartOfAModel(Device.CPU);
  }

  @Nested
  class WithGpus extends OnGpus {
    @Test
    void replicasStartFromPartOfAModel() {
      assertStartFromPartOfAModel(Device.CUDA);
    }
  }

  private static void assertStartFromPartOfAModel(Device device) {
    try (Model earlier = Model.of(network(2), Map.of());
        Replicas replicas =
            Replicas.builder()
                .model(() -> network(2))
                .device(device)
                .initialWeights(earlier, FITTING.exclude("3"))
                .build()) {
      Module model = replicas.model().module();
      assertThat(values(model, "0.weight")).containsExactly(values(earlier.module(), "0.weight"));
      assertThat(values(model, "3.weight")).isNotEqualTo(values(earlier.module(), "3.weight"));
    }
  }
}
