package io.lockstep.core.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.core.RankLostException;
import io.lockstep.core.internal.util.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class OwnerThreadTest {
  private final OwnerThread owner = new OwnerThread("test");
  private final Waiter patient = Waiter.limitedTo(Duration.ofSeconds(60), deadline -> "Stuck");

  @AfterEach
  void close() {
    owner.close();
  }

  @Test
  void oneThreadDoesAllWorkAndEndsAtClose() {
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    owner.run(patient, own -> threads.add(Thread.currentThread()));
    Thread thread = threads.iterator().next();
    patient.until(() -> thread.getState() == Thread.State.WAITING);

    for (int i = 0; i < 100; i++) {
      owner.run(patient, own -> threads.add(Thread.currentThread()));
    }
    owner.close();

    assertThat(threads).containsExactly(thread).doesNotContain(Thread.currentThread());
    patient.until(() -> !thread.isAlive());
    assertThatThrownBy(() -> owner.run(patient, own -> {})).hasMessageContaining("closed");
  }

  @Test
  void aFailureReachesTheCaller() {
    var failure = new RankLostException("gone");

    assertThatThrownBy(
            () ->
                owner.run(
                    patient,
                    own -> {
                      throw failure;
                    }))
        .isSameAs(failure);
  }

  @Test
  void theCallersWaiterEndsWorkThatWouldWaitForEverBeforeTheNextStarts() {
    List<String> events = new CopyOnWriteArrayList<>();
    Thread caller = Thread.currentThread();
    Waiter givesUp =
        patient.and(
            () -> {
              assertThat(Thread.currentThread()).isSameAs(caller);
              if (!events.isEmpty()) {
                throw new RankLostException("gone");
              }
            });

    assertThatThrownBy(
            () ->
                owner.run(
                    givesUp,
                    own -> {
                      try {
                        events.add("waiting");
                        own.until(() -> false);
                      } finally {
                        events.add("left");
                      }
                    }))
        .isInstanceOf(RankLostException.class);
    owner.run(patient, own -> events.add("abort"));

    assertThat(events).containsExactly("waiting", "left", "abort");
  }
}
