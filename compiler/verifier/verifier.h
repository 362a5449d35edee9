#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/sampling/matrix.h"
#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// Rises whenever the verifier learns to see more. Every check records it.
inline constexpr uint32_t kVerifierVersion = 1;

struct DeviceChoice {
  /// Part of the device's or its driver's name. Empty for the best device.
  std::string name;
  bool validation_layer = false;
};

/// Runs two modules on one device with the same made-up inputs, and compares all that they write.
/// docs/verifier.md has the method. One to a process, for one thread at a time.
class Verifier {
 public:
  /// Told before the driver is handed either module, since a driver may crash on it.
  using Progress = std::function<void(internal::Subject)>;

  /// Returns NotFound, with the reason, if there is no such device.
  static absl::StatusOr<std::unique_ptr<Verifier>> Create(
      const DeviceChoice& choice, Progress progress = [](auto) {});
  ~Verifier();

  /// Both modules must be valid and legal. `toolchain` validates all else that reaches the driver.
  /// The same modules on the same device give the same trials. If values differ, `evidence` gains
  /// files that show them.
  ///
  /// Returns Unavailable for a passing fault. After one, the verifier is useless if `lost`.
  absl::StatusOr<v1::Check> Compare(Toolchain& toolchain, const spirv::Module& reference,
                                    const spirv::Module& candidate,
                                    std::map<std::string, std::string>* evidence = nullptr);
  /// Runs a valid shader that should sample as `form` says, and compares its pixels with values
  /// worked out on the CPU. Fails as `Compare` does.
  absl::StatusOr<v1::Check> CheckSampling(Toolchain& toolchain,
                                          const verifier::sampling::Form& form,
                                          const verifier::sampling::ImageKind& image,
                                          const spirv::Module& shader);

  const v1::Device& device() const;
  bool lost() const;

 private:
  struct Parts;
  explicit Verifier(std::unique_ptr<Parts> parts);

  // Says where and by what a check was made.
  void Sign(v1::Check& check);

  std::unique_ptr<Parts> parts_;
};

}  // namespace shadercache
