package io.lockstep.barrier.internal.spark;

import java.io.Serializable;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.apache.spark.util.RpcUtils;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * Brings numbers from running tasks to the driver, in order, over Spark's own connections. Spark
 * reads them without the user's jars, so they cannot be objects of ours.
 */
public final class DriverInbox implements AutoCloseable {
  /** What a task needs to reach the inbox. */
  public record Address(String name) implements Serializable {
    /** Waits for as long as {@code spark.rpc.lookupTimeout}. Sending does not wait. */
    public Consumer<double[]> connect() {
      SparkEnv env = SparkEnv.get();
      RpcEndpointRef inbox = RpcUtils.makeDriverRef(name, env.conf(), env.rpcEnv());
      // A question, because Spark logs a stack trace for a one-way message to an inbox that has
      // closed.
      return numbers -> inbox.ask(numbers, Scala.anyTag());
    }
  }

  private final Address address = new Address("lockstep-" + UUID.randomUUID());
  private final RpcEnv env;
  private final RpcEndpointRef endpoint;

  /** The receiver runs on one of Spark's threads, and must not block. */
  public DriverInbox(SparkContext context, Consumer<double[]> receiver) {
    env = context.env().rpcEnv();
    endpoint = env.setupEndpoint(address.name, new Endpoint(env, receiver));
  }

  public Address address() {
    return address;
  }

  @Override
  public void close() {
    env.stop(endpoint);
  }

  private record Endpoint(RpcEnv rpcEnv, Consumer<double[]> receiver)
      implements ThreadSafeRpcEndpoint {
    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
      return new AbstractPartialFunction<>() {
        @Override
        public boolean isDefinedAt(Object message) {
          return message instanceof double[];
        }

        @Override
        public BoxedUnit apply(Object message) {
          receiver.accept((double[]) message);
          call.reply(true);
          return BoxedUnit.UNIT;
        }
      };
    }
  }
}
