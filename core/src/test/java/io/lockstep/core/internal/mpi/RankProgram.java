package io.lockstep.core.internal.mpi;

import io.lockstep.core.LockstepException;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.contract.Sample;
import io.lockstep.core.internal.comm.ThreadWorlds;
import io.lockstep.core.internal.comm.World;
import io.lockstep.core.internal.memory.MemoryPool;
import io.lockstep.core.internal.memory.RankMemory;
import io.lockstep.core.internal.net.Member;
import io.lockstep.core.internal.net.Rendezvous;
import io.lockstep.core.internal.net.Roster;
import io.lockstep.core.internal.net.Secret;
import io.lockstep.core.internal.util.Serialization;
import io.lockstep.core.internal.util.Waiter;
import io.lockstep.core.testing.Child;
import io.lockstep.core.testing.Mpi;
import io.lockstep.core.testing.ThreadRanks;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A rank in a JVM of its own, as an executor is. The ranks meet through files in a folder. */
final class RankProgram {
  enum Work {
    /** Plays a sample of the contract, and ends. */
    SAMPLE,
    /** Reduces until something fails. */
    LOOP,
    /** The same, with a timeout of 3 s. */
    IMPATIENT_LOOP
  }

  private static final Duration TIMEOUT = Duration.ofSeconds(90);

  private RankProgram() {}

  static List<String> command(
      Path folder, int rank, int size, String address, String backend, Work work) {
    List<String> command = Child.java(RankProgram.class);
    command.addAll(List.of(folder.toString(), "" + rank, "" + size, address, backend, work.name()));
    return command;
  }

  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[0]);
    int rank = Integer.parseInt(args[1]);
    ThreadWorlds.Starter starter = args[4].equals("mpi") ? Mpi.starter() : ThreadRanks.EMBEDDED;
    Waiter waiter = Waiter.limitedTo(TIMEOUT, deadline -> "Not connected in " + deadline);
    if (rank == 0) {
      publish(folder.resolve("secret"), new Secret());
    }
    var secret = (Secret) await(folder.resolve("secret"), waiter);
    try (var rendezvous = new Rendezvous(secret, InetAddress.getByName(args[3]))) {
      publish(folder.resolve("rank" + rank), new Member(args[3], rendezvous.endpoint()));
      List<Member> members = new ArrayList<>();
      for (int peer = 0; peer < Integer.parseInt(args[2]); peer++) {
        members.add((Member) await(folder.resolve("rank" + peer), waiter));
      }
      var roster = new Roster(1, members);
      var memory = new RankMemory(new MemoryPool(null, 1 << 30, ""), () -> null);
      World.BackendStarter start =
          (bootstrap, w) -> starter.start(rendezvous, roster, bootstrap, memory, w);
      try (World world = World.connect(rendezvous, roster, rank, memory, start, waiter)) {
        work(world, Work.valueOf(args[5]));
      }
    }
  }

  private static void work(World world, Work work) throws Exception {
    if (work == Work.SAMPLE) {
      System.out.println("played " + world.run(TIMEOUT, () -> {}, Sample::playOn));
      return;
    }
    try {
      world.run(
          work == Work.LOOP ? TIMEOUT : Duration.ofSeconds(3),
          () -> {},
          comm -> {
            comm.allReduce(new double[1], ReduceOp.SUM);
            System.out.println("reducing");
            while (true) {
              comm.allReduce(new double[100_000], ReduceOp.SUM);
            }
          });
    } catch (LockstepException e) {
      System.out.println(e);
    }
  }

  private static void publish(Path file, Object value) throws IOException {
    Path part = file.resolveSibling(file.getFileName() + ".part");
    Files.move(Files.write(part, Serialization.toBytes(value, "value")), file);
  }

  private static Object await(Path file, Waiter waiter) throws IOException {
    waiter.until(() -> Files.exists(file));
    return Serialization.fromBytes(Files.readAllBytes(file));
  }
}
