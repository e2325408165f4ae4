package io.lockstep.internal.matrix;

import java.io.Serializable;

/** Lets this package see the handle of a DistributedMatrix, which users cannot. */
public abstract class MatrixFacade implements Serializable {
  private static final long serialVersionUID = 1L;

  protected final MatrixHandle handle;

  protected MatrixFacade(MatrixHandle handle) {
    this.handle = handle;
  }
}
