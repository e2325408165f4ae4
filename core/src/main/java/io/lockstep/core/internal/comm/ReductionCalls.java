package io.lockstep.core.internal.comm;

import io.lockstep.core.Buffer;
import io.lockstep.core.ReduceOp;
import io.lockstep.core.internal.backend.Reductions;
import io.lockstep.core.internal.memory.Region;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns the arguments of the collectives that compute into calls. */
record ReductionCalls(Group group, Arguments check) {
  Call<Void> allReduce(Buffer send, Buffer receive, ReduceOp op) {
    Region in = input(send, op);
    Region out = sameShape(receive, in);
    return call("allReduce", in, op, "", reductions -> reductions.allReduce(in, out));
  }

  Call<Void> reduce(Buffer send, @Nullable Buffer receive, ReduceOp op, int root) {
    check.rank("root", root);
    Region in = input(send, op);
    Region out = group.rank() == root ? sameShape(receive, in) : null;
    return call("reduce", in, op, ", root " + root, reductions -> reductions.reduce(in, out, root));
  }

  Call<Void> reduceScatter(Buffer send, Buffer receive, ReduceOp op) {
    Region in = input(send, op);
    Region out = check.bufferLike("receive", receive, "send", in);
    check.apart(in, out, check.equalParts("send", in, out.length()).get(group.rank()).equals(out));
    return call("reduceScatter", in, op, "", reductions -> reductions.reduceScatter(in, out));
  }

  Call<Void> scan(Buffer send, Buffer receive, ReduceOp op) {
    Region in = scanInput(send, op);
    Region out = sameShape(receive, in);
    return call("scan", in, op, "", reductions -> reductions.scan(in, out));
  }

  Call<Void> exclusiveScan(Buffer send, Buffer receive, ReduceOp op) {
    Region in = scanInput(send, op);
    Region out = sameShape(receive, in);
    return call("exclusiveScan", in, op, "", reductions -> reductions.exclusiveScan(in, out));
  }

  private Region input(Buffer send, ReduceOp op) {
    Region in = check.buffer("send", send);
    check.operator(op, in);
    return in;
  }

  private Region scanInput(Buffer send, ReduceOp op) {
    if (op == ReduceOp.AVERAGE) {
      throw check.refusal("op = AVERAGE is not defined for a scan. Use SUM and divide.");
    }
    return input(send, op);
  }

  private Region sameShape(@Nullable Buffer receive, Region in) {
    Region out = check.bufferLike("receive", receive, "send", in);
    check.length("receive", out, in.length(), "that of send");
    check.apart(in, out, in.equals(out));
    return out;
  }

  private Call<Void> call(
      String name, Region in, ReduceOp op, String rest, Consumer<Reductions> body) {
    String text = name + "(" + Shapes.of(in) + ", " + op + rest + ")";
    return Call.of(
        text, group.withAll(peer -> text), wire -> body.accept(new Reductions(wire, op)));
  }
}
