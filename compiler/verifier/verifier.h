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
inline constexpr uint32_t kVerifierVersion = 2;

struct DeviceChoice {
  /// Part of the device's or its driver's name. Empty for the best device.
  std::string name;
  bool validation_layer = false;
};

/// Runs modules on one device with made-up inputs: one alone, or two side by side.
/// README.md has the method. One to a process, for one thread at a time.
class Verifier {
 public:
  /// Told before the driver is handed a module, since a driver may crash on it.
  using Progress = std::function<void(internal::Subject)>;

  /// Returns NotFound, with the reason, if there is no such device.
  static absl::StatusOr<std::unique_ptr<Verifier>> Create(
      const DeviceChoice& choice, Progress progress = [](auto) {});
  ~Verifier();

  /// Runs two modules on the same inputs, and compares all that they write. Both must be valid and
  /// legal. `toolchain` validates all else that reaches the driver. The same modules on the same
  /// device give the same trials. If values differ, `evidence` gains files that show them.
  /// `subject` is what progress reports call the candidate.
  ///
  /// Returns Unavailable for a passing fault. After one, the verifier is useless if `lost`.
  absl::StatusOr<v1::Check> Compare(Toolchain& toolchain, const spirv::Module& reference,
                                    const spirv::Module& candidate,
                                    std::map<std::string, std::string>* evidence = nullptr,
                                    internal::Subject subject = internal::SUBJECT_CANDIDATE);
  /// Makes the real pipeline of each entry point of a valid and legal module, and runs it briefly.
  /// The outcome is different if the driver refuses one. Fails as `Compare` does.
  absl::StatusOr<v1::Check> SmokeTest(Toolchain& toolchain, const spirv::Module& module,
                                      internal::Subject subject);
  /// Runs a valid shader that should sample as `form` says, and compares its pixels with values
  /// worked out on the CPU. Fails as `Compare` does.
  absl::StatusOr<v1::Check> CheckSampling(Toolchain& toolchain,
                                          const verifier::sampling::Form& form,
                                          const verifier::sampling::ImageKind& image,
                                          const spirv::Module& shader);

  /// The check of something that could not be put on this device.
  v1::Check NotRun(const std::string& reason);

  const v1::Device& device() const;
  bool lost() const;

 private:
  struct Parts;
  explicit Verifier(std::unique_ptr<Parts> parts);

  // Gives a check the worst finding that `examine` makes on any of a module's entry points.
  template <typename Examine>
  absl::StatusOr<v1::Check> CheckEach(const spirv::Module& module, Examine examine);
  // Says where and by what a check was made.
  void Sign(v1::Check& check);

  std::unique_ptr<Parts> parts_;
};

}  // namespace shadercache
