// The machine that is simulated. Its defaults are a current one, and variables make it older or odd.
#pragma once

#include "report.h"

namespace sim {

// The simulated NVRTC, cuBLAS and NCCL are builds for CUDA 13, which starts at compute capability 7.5.
constexpr int LIBRARIES_CUDA = 13000, LIBRARIES_OLDEST_ARCHITECTURE = 75;

inline int gpu_architecture() { return setting("LOCKSTEP_SIM_ARCHITECTURE", 90); }
inline int driver_version() { return setting("LOCKSTEP_SIM_DRIVER", LIBRARIES_CUDA); }
inline int nccl_version() { return setting("LOCKSTEP_SIM_NCCL", 22900); }

// Whether the GPUs are MIG instances, all of one card.
inline bool is_mig() { return setting("LOCKSTEP_SIM_MIG", 0); }

// Throws unless the libraries can run on this driver and GPU.
inline void require_supported_machine(int code) {
  require(driver_version() >= LIBRARIES_CUDA, code, "CUDA driver version is insufficient for CUDA runtime version");
  require(gpu_architecture() >= LIBRARIES_OLDEST_ARCHITECTURE, code,
          "no kernel image is available for execution on the device");
}

// Throws if a test has asked for this function to fail. That is no misuse.
inline void fail_on_request(const char* function, int code) {
  static const auto& failing = *new std::string(setting("LOCKSTEP_SIM_FAIL", ""));
  require(failing != function, code, "");
}

}  // namespace sim
