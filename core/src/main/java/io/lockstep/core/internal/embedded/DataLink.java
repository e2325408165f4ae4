package io.lockstep.core.internal.embedded;

import io.lockstep.core.internal.memory.Region;
import java.io.IOException;

/** A byte stream each way between two ranks. No method blocks. Regions are host bytes. */
interface DataLink {
  /** Returns how many bytes have gone. Call again with the rest, and leave them alone till then. */
  long write(Region bytes) throws IOException;

  /** Returns how many bytes have come. */
  long read(Region bytes) throws IOException;

  /** After this, the peer no longer touches this rank's memory. */
  void close();
}
