package dev.lockstep.comm.internal.regrouping;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class VotingRecordTest {
  private static Roster roster(long generation, String ids) {
    return new Roster(
        generation,
        ids.chars().mapToObj(id -> new Roster.Voter(Character.toString(id), "", 0)).toList());
  }

  private static VotingRecord after(Roster formed) {
    VotingRecord votes = new VotingRecord();
    votes.noteFormed(formed);
    return votes;
  }

  @Test
  void halfIsNoMajorityAndNewcomersDoNotCount() {
    assertThat(after(roster(0, "abcd")).agreeTo(roster(1, "abxyz"))).isFalse();
    assertThat(after(roster(0, "abcd")).agreeTo(roster(1, "abc"))).isTrue();
  }

  @Test
  void aGroupThatMayHaveFormedBindsUntilALaterOneIsKnownTo() {
    VotingRecord votes = after(roster(0, "abcde"));
    assertThat(votes.agreeTo(roster(1, "abc"))).isTrue();
    assertThat(votes.agreeTo(roster(2, "cde"))).as("a and b may be training").isFalse();
    assertThat(votes.agreeTo(roster(2, "bc"))).as("the others may be training").isFalse();
    votes.noteFormed(roster(1, "abc"));
    assertThat(votes.agreeTo(roster(2, "bc"))).isTrue();
  }

  /** Any group may be proposed, and any word of one may be lost or late. */
  @Test
  void twoGroupsNeverTrainAtOnce() {
    int regroupings = 0;
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      Map<String, VotingRecord> processes = new TreeMap<>();
      Roster first = roster(0, "abcde");
      List.of("a", "b", "c", "d", "e", "f", "g").forEach(id -> processes.put(id, after(first)));
      Set<Roster> formed = new LinkedHashSet<>(List.of(first));
      for (int round = 1; round <= 100; round++) {
        String ids =
            processes.keySet().stream()
                .filter(id -> random.nextBoolean())
                .collect(Collectors.joining());
        Roster proposal = roster(round, ids);
        proposal.ids().stream()
            .filter(id -> random.nextInt(10) > 0)
            .forEach(id -> processes.get(id).agreeTo(proposal));
        Predicate<Roster> trains =
            group -> group.ids().stream().allMatch(id -> processes.get(id).latest().equals(group));
        if (!ids.isEmpty() && trains.test(proposal)) {
          formed.add(proposal);
          regroupings++;
        }
        assertThat(formed.stream().filter(trains)).as("seed " + seed).hasSizeLessThan(2);
        for (Roster group : formed) {
          processes.values().stream()
              .filter(votes -> random.nextInt(4) == 0)
              .forEach(votes -> votes.noteFormed(group));
        }
      }
    }
    assertThat(regroupings).isGreaterThan(1000);
  }
}
