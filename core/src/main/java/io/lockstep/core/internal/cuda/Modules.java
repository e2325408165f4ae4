package io.lockstep.core.internal.cuda;

import io.lockstep.core.internal.natives.NativeLibraries;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import jcuda.Pointer;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;

/** A device's compiled sources, kept until it closes. NVRTC loads with the first. Thread-safe. */
final class Modules {
  private static final int GENERATED_KEPT = 256;

  private record Loaded(CUmodule module, Map<String, Kernel> kernels) {}

  private final Context context;
  private final CUstream stream;
  private final NativeLibraries libraries;
  private final Map<KernelSource, Loaded> loaded = new HashMap<>();
  private final RecentlyUsed<KernelSource> generated = new RecentlyUsed<>(GENERATED_KEPT);
  private @Nullable Nvrtc nvrtc;

  Modules(Context context, CUstream stream, NativeLibraries libraries) {
    this.context = context;
    this.stream = stream;
    this.libraries = libraries;
  }

  synchronized Kernel kernel(KernelSource source, String function) {
    Loaded one = loaded.computeIfAbsent(source, this::load);
    return one.kernels().computeIfAbsent(function, name -> find(one.module(), name));
  }

  /** As {@link #kernel}, but it unloads the generated source that has gone unused the longest. */
  synchronized Kernel generatedKernel(KernelSource source, String function) {
    Loaded unused = generated.use(source).map(loaded::remove).orElse(null);
    if (unused != null) {
      context.await(stream);
      context.check("cuModuleUnload", () -> JCudaDriver.cuModuleUnload(unused.module()));
    }
    return kernel(source, function);
  }

  synchronized void close() {
    for (Loaded one : loaded.values()) {
      context.check("cuModuleUnload", () -> JCudaDriver.cuModuleUnload(one.module()));
    }
    loaded.clear();
  }

  private Loaded load(KernelSource source) {
    if (nvrtc == null) {
      nvrtc = Nvrtc.load(libraries, context.target());
    }
    byte[] image = nvrtc.compile(source);
    // Loading can wait for running kernels. Given an array, JCuda would hold off garbage collection
    // meanwhile.
    Pointer offHeap = Pointer.to(ByteBuffer.allocateDirect(image.length).put(0, image));
    var module = new CUmodule();
    context.check(
        "cuModuleLoadDataEx",
        () -> JCudaDriver.cuModuleLoadDataEx(module, offHeap, 0, new int[0], new Pointer()));
    return new Loaded(module, new HashMap<>());
  }

  private Kernel find(CUmodule module, String name) {
    var function = new CUfunction();
    context.check(
        "cuModuleGetFunction(" + name + ")",
        () -> JCudaDriver.cuModuleGetFunction(function, module, name));
    return new Kernel(
        context,
        stream,
        function,
        context.attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  }
}
