#include "compiler/verifier/verifier.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "compiler/verifier/entry_point_check.h"
#include "compiler/verifier/gpu/instance.h"
#include "compiler/verifier/sampling/device_check.h"
#include "compiler/verifier/smoke_test.h"
#include "proto/conversions.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

v1::Device Describe(VkPhysicalDevice physical) {
  const verifier::DeviceName named = verifier::NameOf(physical);
  v1::Device device;
  device.set_name(ValidUtf8(named.name));
  device.set_driver(ValidUtf8(named.driver));
  return device;
}

// A module is as good as the worst of its entry points.
int Severity(v1::Outcome outcome) {
  constexpr v1::Outcome kOrder[] = {v1::OUTCOME_UNSPECIFIED, v1::OUTCOME_VERIFIED,
                                    v1::OUTCOME_INCONCLUSIVE, v1::OUTCOME_UNSUPPORTED,
                                    v1::OUTCOME_DIFFERENT};
  return std::ranges::find(kOrder, outcome) - std::begin(kOrder);
}

// The entry point of `other` that stands for `entry`: by name, unless its stage has only one.
const spirv::EntryPoint* Counterpart(const spirv::EntryPoint& entry, const spirv::Index& other) {
  const spirv::EntryPoint* same_stage = nullptr;
  int count = 0;
  for (const spirv::EntryPoint& each : other.entry_points()) {
    if (each.model != entry.model) continue;
    if (each.name == entry.name) return &each;
    same_stage = &each;
    ++count;
  }
  return count == 1 ? same_stage : nullptr;
}

std::string AboutEntryPoint(const spirv::Index& index, const spirv::EntryPoint& entry,
                            const std::string& finding) {
  if (index.entry_points().size() < 2 || finding.empty()) return finding;
  return Name(spirv::StageOf(entry.model)) + " entry point " + entry.name + ": " + finding;
}

}  // namespace

struct Verifier::Parts {
  std::unique_ptr<verifier::Instance> instance;
  std::unique_ptr<verifier::Device> device;
  std::unique_ptr<verifier::Memory> memory;
  v1::Device description;
  Progress progress;
  uint32_t messages_reported = 0;
};

Verifier::Verifier(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Verifier::~Verifier() = default;

absl::StatusOr<std::unique_ptr<Verifier>> Verifier::Create(const DeviceChoice& choice,
                                                           Progress progress) {
  auto parts = std::make_unique<Parts>();
  parts->progress = std::move(progress);
  ASSIGN_OR_RETURN(parts->instance, verifier::Instance::Create(choice.validation_layer));
  ASSIGN_OR_RETURN(VkPhysicalDevice physical, parts->instance->Choose(choice.name));
  parts->description = Describe(physical);
  ASSIGN_OR_RETURN(parts->device, verifier::Device::Create(physical));
  ASSIGN_OR_RETURN(parts->memory, verifier::Memory::Create(*parts->device));
  return std::unique_ptr<Verifier>(new Verifier(std::move(parts)));
}

const v1::Device& Verifier::device() const { return parts_->description; }

bool Verifier::lost() const { return parts_->device->lost(); }

template <typename Examine>
absl::StatusOr<v1::Check> Verifier::CheckEach(const spirv::Module& module, Examine examine) {
  const absl::Time start = absl::Now();
  const spirv::Index index(module);
  v1::Check check;
  for (const spirv::EntryPoint& entry : index.entry_points()) {
    absl::StatusOr<verifier::Finding> finding = examine(verifier::Shader{index, entry}, check);
    const absl::Status status = finding.status();
    if (absl::IsUnimplemented(status))
      finding = verifier::Finding{v1::OUTCOME_UNSUPPORTED, std::string(status.message())};
    if (!finding.ok()) return absl::UnavailableError(finding.status().message());
    if (Severity(finding->outcome) <= Severity(check.outcome())) continue;
    check.set_outcome(finding->outcome);
    check.set_reason(ValidUtf8(AboutEntryPoint(index, entry, finding->reason)));
    if (finding->outcome == v1::OUTCOME_DIFFERENT) break;
  }
  parts_->progress(internal::SUBJECT_NONE);
  check.set_micros(absl::ToInt64Microseconds(absl::Now() - start));
  Sign(check);
  return check;
}

absl::StatusOr<v1::Check> Verifier::Compare(Toolchain& toolchain, const spirv::Module& reference,
                                            const spirv::Module& candidate,
                                            verifier::Files* evidence, internal::Subject subject) {
  const verifier::Bench bench{*parts_->device,  *parts_->memory, toolchain,
                              parts_->progress, evidence,        subject};
  const spirv::Index index(candidate);
  return CheckEach(
      reference,
      [&](const verifier::Shader& shader, v1::Check& totals) -> absl::StatusOr<verifier::Finding> {
        const spirv::EntryPoint* other = Counterpart(shader.entry, index);
        if (other == nullptr) {
          return verifier::Finding{
              v1::OUTCOME_DIFFERENT,
              absl::StrCat("the candidate has no such ", Name(spirv::StageOf(shader.entry.model)),
                           " shader")};
        }
        absl::StatusOr<verifier::Finding> finding =
            CheckEntryPoint(bench, shader, {index, *other}, totals);
        if (!absl::IsAborted(finding.status())) return finding;
        return verifier::Finding{
            v1::OUTCOME_DIFFERENT,
            absl::StrCat("the driver takes the reference, but not the candidate: ",
                         finding.status().message())};
      });
}

absl::StatusOr<v1::Check> Verifier::SmokeTest(Toolchain& toolchain, const spirv::Module& module,
                                              internal::Subject subject) {
  const verifier::Bench bench{*parts_->device,  *parts_->memory, toolchain,
                              parts_->progress, nullptr,         subject};
  return CheckEach(
      module,
      [&](const verifier::Shader& shader, v1::Check& totals) -> absl::StatusOr<verifier::Finding> {
        totals.set_kind(v1::CHECK_KIND_SMOKE_TEST);
        const absl::Status ran = SmokeTestEntryPoint(bench, shader, totals);
        if (absl::IsAborted(ran))
          return verifier::Finding{v1::OUTCOME_DIFFERENT, std::string(ran.message())};
        RETURN_IF_ERROR(ran);
        return verifier::Finding{v1::OUTCOME_VERIFIED, ""};
      });
}

absl::StatusOr<v1::Check> Verifier::CheckSampling(Toolchain& toolchain,
                                                  const verifier::sampling::Form& form,
                                                  const verifier::sampling::ImageKind& image,
                                                  const spirv::Module& shader) {
  ASSIGN_OR_RETURN(
      const verifier::Finding finding,
      CheckAgainstModel({*parts_->device, *parts_->memory, toolchain, parts_->progress}, form,
                        image, shader));
  v1::Check check;
  check.set_outcome(finding.outcome);
  check.set_reason(ValidUtf8(finding.reason));
  Sign(check);
  return check;
}

v1::Check Verifier::NotRun(const std::string& reason) {
  v1::Check check;
  check.set_outcome(v1::OUTCOME_UNSUPPORTED);
  check.set_reason(ValidUtf8(reason));
  Sign(check);
  return check;
}

void Verifier::Sign(v1::Check& check) {
  *check.mutable_device() = parts_->description;
  check.set_verifier_version(kVerifierVersion);
  const uint32_t messages = parts_->instance->validation_messages();
  check.set_validation_messages(messages - std::exchange(parts_->messages_reported, messages));
}

}  // namespace shadercache
