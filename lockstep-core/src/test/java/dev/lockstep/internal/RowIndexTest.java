package dev.lockstep.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RowIndexTest {
  @Test
  void idsAreNumberedAsTheyFirstComeAlsoAfterClearing() {
    Random random = new Random(0);
    RowIndex index = new RowIndex(127);
    for (int round = 0; round < 3; round++) {
      long[] pool = random.longs(127).toArray();
      pool[0] = 0;
      long[] ids = random.ints(1000, 0, pool.length).mapToLong(at -> pool[at]).toArray();
      List<Long> distinct = Arrays.stream(ids).distinct().boxed().toList();
      index.clear();
      for (long id : ids) {
        boolean known = distinct.indexOf(id) < index.size();
        assertThat(index.placeOf(id)).isEqualTo(known ? distinct.indexOf(id) : -1);
        assertThat(index.add(id)).isEqualTo(distinct.indexOf(id));
      }
      assertThat(Arrays.stream(index.ids()).boxed()).isEqualTo(distinct);
    }
  }
}
