package io.lockstep.barrier.internal.spark;

import java.lang.ref.Cleaner;
import java.util.Optional;
import java.util.UUID;
import org.apache.spark.SparkContext;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.storage.TempLocalBlockId;
import scala.Option;

/**
 * One value on the driver's local disks. Spark encrypts it if told to, and deletes it when it
 * stops, if this is still reachable then.
 */
public final class DriverBlock<T> {
  private static final Cleaner CLEANER = Cleaner.create();

  private final BlockManager manager;
  private final Cleaner.Cleanable file;
  private final BlockId id = new TempLocalBlockId(UUID.randomUUID());

  public DriverBlock(SparkContext context, T value) {
    manager = context.env().blockManager();
    manager.putSingle(id, value, StorageLevel.DISK_ONLY(), false, Scala.anyTag());
    file = CLEANER.register(this, remover(context, manager, id));
  }

  /** Empty if it was deleted, or could not be written. */
  @SuppressWarnings("unchecked") // The constructor wrote it.
  public Optional<T> read() {
    Option<BlockResult> block = manager.getLocalValues(id);
    // Only reading to the end releases the block's lock.
    return block.isEmpty() ? Optional.empty() : Optional.of((T) block.get().data().toList().head());
  }

  public void delete() {
    file.clean();
  }

  private static Runnable remover(SparkContext context, BlockManager manager, BlockId id) {
    return () -> {
      if (!context.isStopped()) {
        manager.removeBlock(id, false);
      }
    };
  }
}
