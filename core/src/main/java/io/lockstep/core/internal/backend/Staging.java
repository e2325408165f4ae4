package io.lockstep.core.internal.backend;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Passes regions that a backend cannot reach through a fixed area that it can, piece by piece.
 *
 * @param area the staging area as bytes, asked for only when needed
 * @param areaBytes its size, which must be the same on every rank
 * @param reachable whether the backend can use a region where it is
 */
public record Staging(Supplier<Region> area, long areaBytes, Predicate<Region> reachable) {
  /**
   * Runs an exchange among {@code ranks} ranks as rounds of {@code round}, on reachable bytes. The
   * pieces depend on the number of ranks alone and divide {@link Backend#CUT_BYTES}, so the two
   * ends of a transfer cut it alike even if only one of them stages.
   */
  public void exchange(
      List<Transfer> sends,
      List<Transfer> receives,
      int ranks,
      BiConsumer<List<Transfer>, List<Transfer>> round) {
    long piece = Math.min(Long.highestOneBit(areaBytes / (2L * (ranks - 1))), Backend.CUT_BYTES);
    for (long at = 0; ; at += piece) {
      List<Transfer> out = pieces(sends, at, piece);
      List<Transfer> in = pieces(receives, at, piece);
      if (out.isEmpty() && in.isEmpty()) {
        return;
      }
      List<Transfer> stagedOut = staged(out, 0, piece);
      List<Transfer> stagedIn = staged(in, out.size(), piece);
      copy(out, stagedOut);
      round.accept(stagedOut, stagedIn);
      copy(stagedIn, in);
    }
  }

  /**
   * Runs an element-wise collective in place on the area, up to {@code pieceBytes} at a time.
   *
   * @param input what this rank contributes, if anything
   * @param output where its result goes, if it gets one
   */
  public void inPieces(
      @Nullable Region input,
      @Nullable Region output,
      long pieceBytes,
      Consumer<Region> collective) {
    Region whole = input != null ? input : output;
    if (whole == null) {
      throw new IllegalArgumentException("A collective needs an input or an output");
    }
    long most = Math.min(pieceBytes, areaBytes) / whole.type().bytes();
    for (long at = 0; at < whole.length(); at += most) {
      Region staged = area.get().as(whole.type()).slice(0, whole.piece(at, most).length());
      if (input != null) {
        input.piece(at, most).copyTo(staged);
      }
      collective.accept(staged);
      if (output != null) {
        staged.copyTo(output.piece(at, most));
      }
    }
  }

  private static List<Transfer> pieces(List<Transfer> transfers, long at, long piece) {
    List<Transfer> pieces = new ArrayList<>();
    for (Transfer transfer : transfers) {
      Region bytes = transfer.region().as(DataType.INT8).piece(at, piece);
      if (!bytes.isEmpty()) {
        pieces.add(new Transfer(transfer.peer(), bytes));
      }
    }
    return pieces;
  }

  private List<Transfer> staged(List<Transfer> transfers, int firstSlot, long piece) {
    List<Transfer> staged = new ArrayList<>();
    for (Transfer transfer : transfers) {
      Region region = transfer.region();
      long offset = (firstSlot + staged.size()) * piece;
      staged.add(
          reachable.test(region)
              ? transfer
              : new Transfer(transfer.peer(), area.get().slice(offset, region.length())));
    }
    return staged;
  }

  private static void copy(List<Transfer> from, List<Transfer> to) {
    for (int i = 0; i < from.size(); i++) {
      from.get(i).region().copyTo(to.get(i).region());
    }
  }
}
