package dev.lockstep.tensor.internal.loading;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PlatformTest {
  @Test
  void eachObstacleGetsOneSentence() {
    assertThat(Platform.refusal("linux-x86_64", () -> "2.35", true)).isEmpty();
    assertThat(Platform.refusal("macosx-arm64", () -> null, true)).isEmpty();
    assertThat(Platform.refusal("linux-x86_64", () -> "2.4", true).orElseThrow())
        .contains("glibc 2.35", "has glibc 2.4");
    assertThat(Platform.refusal("linux-x86_64", () -> null, true).orElseThrow())
        .contains("another C library");
    assertThat(Platform.refusal("linux-arm64", () -> "2.39", false).orElseThrow())
        .contains("cannot run on linux-arm64");
    assertThat(Platform.refusal("linux-x86_64", () -> "2.39", false).orElseThrow())
        .contains("classifier linux-x86_64");
  }
}
