#include "client/library/stand_in.h"

#include <algorithm>
#include <cstring>
#include <span>

#include <absl/container/flat_hash_set.h>
#include <spirv/unified1/spirv.hpp>

#include "proto/identity/input_kind.h"

namespace shadercache::library {
namespace {

constexpr size_t kHeaderWords = 5;

// The rules of compiler/spirv/legality.cc and of `DeclaresOnSpeculation`, on bare words: a client
// links no compiler.
class LegalityScan {
 public:
  // `words` is an instruction without its first. A missing operand reads as 0, which is no id.
  bool Allows(spv::Op op, std::span<const uint32_t> words) {
    const auto at = [&](size_t i) { return i < words.size() ? words[i] : 0; };
    const auto is_handle = [&](uint32_t type) { return handles_.contains(type); };
    switch (op) {
      case spv::OpCapability:
        if (at(0) == spv::CapabilityVariablePointers) variable_.insert(spv::StorageClassWorkgroup);
        if (at(0) == spv::CapabilityVariablePointers ||
            at(0) == spv::CapabilityVariablePointersStorageBuffer) {
          variable_.insert(spv::StorageClassStorageBuffer);
        }
        capabilities_.insert(at(0));
        return !Declares({spv::CapabilityFragmentShaderPixelInterlockEXT,
                          spv::CapabilityFragmentShaderSampleInterlockEXT,
                          spv::CapabilityFragmentShaderShadingRateInterlockEXT}) &&
               !Declares({spv::CapabilityMinLod, spv::CapabilityStorageImageReadWithoutFormat,
                          spv::CapabilityStorageImageWriteWithoutFormat});
      case spv::OpTypeImage:
      case spv::OpTypeSampler:
      case spv::OpTypeSampledImage:
      case spv::OpTypeAccelerationStructureKHR:
        handles_.insert(at(0));
        return true;
      case spv::OpTypePointer:
        if (!variable_.contains(at(1))) handles_.insert(at(0));
        if (is_handle(at(2))) pointers_to_handles_.insert(at(0));
        return true;
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
      case spv::OpTypeStruct:
        if (std::ranges::any_of(words, is_handle)) handles_.insert(at(0));
        return true;
      case spv::OpVariable:
        return (at(2) != spv::StorageClassFunction && at(2) != spv::StorageClassPrivate) ||
               !pointers_to_handles_.contains(at(0));
      case spv::OpPhi:
      case spv::OpSelect:
      case spv::OpCompositeConstruct:
      case spv::OpCompositeInsert:
      case spv::OpFunction:
        return !is_handle(at(0));
      default:
        return true;
    }
  }

 private:
  bool Declares(std::initializer_list<uint32_t> all) const {
    return std::ranges::all_of(all, [&](uint32_t one) { return capabilities_.contains(one); });
  }

  absl::flat_hash_set<uint32_t> capabilities_;
  absl::flat_hash_set<uint32_t> handles_;
  absl::flat_hash_set<uint32_t> pointers_to_handles_;
  // Storage classes whose pointers may be values.
  absl::flat_hash_set<uint32_t> variable_ = {spv::StorageClassPhysicalStorageBuffer};
};

bool IsWhole(std::string_view container) {
  constexpr size_t kSizeAt = 24;
  uint32_t size = 0;
  if (container.size() > kSizeAt)
    container.copy(reinterpret_cast<char*>(&size), sizeof(size), kSizeAt);
  return size == container.size();
}

}  // namespace

bool MayStandIn(std::string_view input, const Options& options) {
  if (options.clamp_fetch || !options.guard_bindless.empty()) return false;
  if (std::ranges::any_of(options.passes, ChangesMeaning)) return false;
  if (KindOf(input) == InputKind::kContainer) return !options.front_end.to_spirv && IsWhole(input);
  if (input.size() % sizeof(uint32_t) != 0 || input.size() <= kHeaderWords * sizeof(uint32_t))
    return false;
  // The caller's bytes need not be aligned.
  std::vector<uint32_t> words(input.size() / sizeof(uint32_t));
  std::memcpy(words.data(), input.data(), input.size());
  if (words.front() != spv::MagicNumber) return false;
  LegalityScan scan;
  bool ends_function = false;
  for (auto rest = std::span(words).subspan(kHeaderWords); !rest.empty();) {
    const size_t count = rest[0] >> spv::WordCountShift;
    const auto op = static_cast<spv::Op>(rest[0] & spv::OpCodeMask);
    if (count == 0 || count > rest.size() || !scan.Allows(op, rest.subspan(1, count - 1)))
      return false;
    if (op == spv::OpFunction || op == spv::OpFunctionEnd) ends_function = op == spv::OpFunctionEnd;
    rest = rest.subspan(count);
  }
  return ends_function;
}

}  // namespace shadercache::library
