package io.lockstep.core.internal.cuda;

import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;

/** Between JCuda's objects and the native values in them, which only a subclass may read. */
public final class Handles {
  private Handles() {}

  public static CUdeviceptr pointer(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }

  /** The address of a pointer to native memory, its offset included. */
  public static long address(Pointer pointer) {
    return new OpenPointer(pointer).address();
  }

  /** The value of a handle, such as a stream. */
  public static long value(NativePointerObject handle) {
    return new OpenHandle(handle).value();
  }

  private static final class OpenPointer extends Pointer {
    OpenPointer(Pointer pointer) {
      super(pointer);
    }

    long address() {
      return getNativePointer() + getByteOffset();
    }
  }

  private static final class OpenHandle extends NativePointerObject {
    OpenHandle(NativePointerObject handle) {
      super(handle);
    }

    long value() {
      return getNativePointer();
    }
  }
}
