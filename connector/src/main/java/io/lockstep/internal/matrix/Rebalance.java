package io.lockstep.internal.matrix;

import io.lockstep.core.Communicator;
import io.lockstep.core.internal.block.Segment;
import io.lockstep.core.internal.block.SegmentMover;
import io.lockstep.core.internal.block.Tile;
import io.lockstep.core.internal.vector.Distribution;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Gives every rank an even, consecutive share of the rows, and frees each old segment as soon as it
 * has been passed on. All ranks go through the segments in row order, so no two wait for each
 * other.
 */
final class Rebalance {
  /** A segment, as every rank knows it. */
  private record Piece(long firstRow, int rows, int rank, int index) implements Serializable {}

  private Rebalance() {}

  /** The number of rows that a rank ends with. */
  static long share(long rows, int ranks, int rank) {
    return Distribution.start(rows, ranks, rank + 1) - Distribution.start(rows, ranks, rank);
  }

  static Rows run(RankMatrix matrix) {
    try (var values = matrix.mover(matrix.info);
        var ids = matrix.idMover(matrix.info)) {
      var even =
          new Rows(
              move(matrix, matrix.rows.segments(), values),
              move(matrix, matrix.rows.ids(), ids),
              move(matrix, matrix.rows.labels(), ids));
      values.keep();
      ids.keep();
      return even;
    }
  }

  private static List<Segment> move(RankMatrix matrix, List<Segment> old, SegmentMover mover) {
    Communicator comm = matrix.comm;
    long rows = matrix.info.rows();
    List<Segment> share = new ArrayList<>();
    int target = 0;
    for (Piece piece : allPieces(matrix, old)) {
      boolean mine = piece.rank == comm.rank();
      for (int from = 0; from < piece.rows; ) {
        long room = Distribution.start(rows, comm.size(), target + 1) - piece.firstRow - from;
        int count = (int) Math.min(room, piece.rows - from);
        if (count == 0) {
          target++;
        } else if (mine) {
          var tile = new Tile(old.get(piece.index), piece.index, from, count);
          if (target == comm.rank()) {
            share.add(mover.copy(tile));
          } else {
            SegmentMover.send(tile, comm, target);
          }
        } else if (target == comm.rank()) {
          share.add(mover.receive(comm, piece.rank));
        }
        from += count;
      }
      if (mine) {
        old.get(piece.index).close();
      }
    }
    return share;
  }

  private static List<Piece> allPieces(RankMatrix matrix, List<Segment> segments) {
    int rank = matrix.comm.rank();
    Piece[] own = new Piece[segments.size()];
    long local = 0;
    for (int i = 0; i < own.length; i++) {
      own[i] =
          new Piece(matrix.distribution.globalIndex(rank, local), segments.get(i).rows(), rank, i);
      local += own[i].rows;
    }
    return matrix.comm.allGatherObjects(own).stream()
        .flatMap(Arrays::stream)
        .sorted(Comparator.comparingLong(Piece::firstRow))
        .toList();
  }
}
