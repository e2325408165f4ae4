package io.lockstep.core.contract;

import io.lockstep.core.DataType;
import io.lockstep.core.Placement;
import io.lockstep.core.ReduceOp;
import java.io.Serializable;

/** One collective call. The seed gives the root, the varying counts and every rank's values. */
record Scenario(
    Collective collective,
    DataType type,
    ReduceOp op,
    int length,
    Form form,
    Placement placement,
    long seed)
    implements Serializable {
  enum Collective {
    BROADCAST,
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXCLUSIVE_SCAN,
    ALL_GATHER,
    ALL_GATHER_VARYING,
    GATHER,
    GATHER_VARYING,
    SCATTER,
    SCATTER_VARYING,
    ALL_TO_ALL,
    ALL_TO_ALL_VARYING,
    SEND_AND_RECEIVE,
    SEND_RECEIVE
  }

  enum Form {
    OUT_OF_PLACE,
    IN_PLACE
  }

  Scenario {
    boolean scans = collective == Collective.SCAN || collective == Collective.EXCLUSIVE_SCAN;
    if (op == ReduceOp.AVERAGE && (scans || !type.isFloatingPoint())) {
      op = ReduceOp.SUM;
    }
  }
}
