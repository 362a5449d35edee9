#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "compiler/spirv/index.h"
#include "compiler/spirv/resources.h"

namespace shadercache::verifier {

// All that a shader can read or write lies in one block of bytes, the state. A trial fills it, the
// device runs on a copy, and the part that can have changed comes back. A plan is its map.

/// How to make up a value, and how to compare it.
enum class Scalar : uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kBool,
  kHalf,
  kFloat,
  kDouble,
  /// Fixed-point texels, which may round either way.
  kNorm8,
  kNorm16,
  /// A float within [0, 1].
  kDepth,
  kAddress,
  /// A word of unknown type.
  kWord,
};
uint32_t SizeOf(Scalar scalar);

/// Where a float stands in a matrix, so that matrices can be made plausible.
enum class MatrixPlace : uint8_t { kNone, kDiagonal, kOffDiagonal };

struct Field {
  /// In bytes from the start of its element.
  uint32_t offset = 0;
  Scalar scalar = Scalar::kInt32;
  MatrixPlace in_matrix = MatrixPlace::kNone;
  /// A loop's bound or an index is computed from it.
  bool steers = false;
  /// The position of its list in `Plan::hints`, from 1; 0 if it has none.
  uint16_t hints = 0;
};

/// How closely two results must agree.
struct Precision {
  /// Floats came through arithmetic whose rounding is the driver's choice.
  bool rounded = false;
  /// Some of that arithmetic is only as precise as 16-bit floats, and some as 32-bit ones.
  bool half = false;
  bool single = false;
  /// Integers may hold the bits of such floats.
  bool float_bits = false;
  /// Floats came through an instruction that may ignore the sign of a zero in any execution mode.
  bool loses_zero_sign = false;

  friend bool operator==(const Precision&, const Precision&) = default;
};

enum class Role : uint8_t {
  /// The same for all invocations, so one wild value can spoil a trial.
  kUniform,
  kTexture,
  /// Part of the stage that needs no cells: it is worked out, or only goes out with a call.
  kScratch,
  /// A stage input, one element for each invocation.
  kInput,
  /// Filled, then compared.
  kStorage,
  /// A stage output. Starts as `kUnwritten`.
  kOutput,
  /// What went out with each call to the pipeline. Starts as `kUnwritten`.
  kRecord,
  /// Starts as zeros, and holds a `FragmentEnd`.
  kFinished,
};

/// How a fragment's invocation ended.
struct FragmentEnd {
  /// 1 if it was not discarded.
  uint32_t kept;
  /// A hash of the derivatives that it took.
  uint32_t derivatives;
  /// 1 if its quad did not take them together. The host works this out.
  uint32_t split_quad;
};

/// A tiny float, so that adding to an output which was never set does no harm.
inline constexpr uint32_t kUnwritten = 0x0DEADBEF;

/// An array of like elements in the state.
struct Region {
  std::string name;
  Role role = Role::kUniform;
  Precision precision;
  uint32_t offset = 0;
  uint32_t stride = 0;
  uint32_t count = 1;
  std::vector<Field> fields;
  /// For messages: the elements to a row of a picture, or the records to an invocation, or 0.
  uint32_t row = 0;

  /// A trial makes up its values.
  bool filled() const { return role <= Role::kStorage; }
  bool compared() const { return role >= Role::kStorage; }
  bool starts_unwritten() const { return role == Role::kOutput || role == Role::kRecord; }
};

/// An image's type, size and format. Its levels lie one after another, with their layers.
struct ImageShape {
  spv::Dim dim = spv::Dim2D;
  bool arrayed = false;
  bool multisampled = false;
  /// A VkFormat.
  uint32_t format = 0;
  bool is_depth = false;
  uint32_t texel_bytes = 0;
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;
  uint32_t layers = 1;
  uint32_t levels = 1;

  /// The width, height and depth of a level.
  std::array<uint32_t, 3> SidesOf(uint32_t level) const;
  /// Over all layers.
  uint32_t TexelsIn(uint32_t level) const;
};

struct Span {
  uint32_t offset = 0;
  uint32_t size = 0;
};

/// One binding of the single descriptor set that the verifier uses.
struct Binding {
  /// What the modules' variables have in common: see `ResourceKey`.
  std::string key;
  v1::DescriptorKind kind = v1::DESCRIPTOR_KIND_UNKNOWN;
  uint32_t count = 1;
  /// The contents of the first few descriptors. The rest repeat them.
  std::vector<Span> contents;
  ImageShape image;
  /// For samplers.
  bool compares = false;
  bool filters = true;
  uint32_t attachment_index = 0;
};

/// The stage that the instrumented copies run in. Any other stage is wrapped in compute.
enum class Host : uint8_t { kVertex, kFragment, kCompute };

/// The instrumented copies see the state as an array of uvec4, called cells.
inline constexpr uint32_t kCellBytes = 16;
/// The first cell steers them.
inline constexpr uint32_t kControlCell = 0;
struct Control {
  uint32_t loop_budget;
  /// Picks among things that Vulkan leaves open. Its `kTrialBits` are the same in every run of
  /// a trial: they say whether texels are resident, and which rays are launched.
  uint32_t variation;
  uint64_t heap_address;
};
inline constexpr uint32_t kTrialBits = 3;
/// A fragment shader draws a square of this side.
inline constexpr uint32_t kSide = 32;
inline constexpr uint32_t kInvocations = kSide * kSide;
inline constexpr uint32_t kMaxStateBytes = 8 << 20;
/// Device addresses are wrapped into this much of the heap, and may then reach twice as far again.
inline constexpr uint32_t kHeapWindowBytes = 32 << 10;
/// How many of an array's descriptors have contents of their own. A prime, so that an index which
/// has lost some bits picks other contents.
inline constexpr uint32_t kDistinctDescriptors = 7;
/// The length of an unsized array of descriptors.
inline constexpr uint32_t kUnsizedDescriptors = kDistinctDescriptors;

struct Plan {
  spv::ExecutionModel model = spv::ExecutionModelGLCompute;
  Host host = Host::kCompute;
  spirv::Words workgroup_size;
  /// The most that a trial runs, unless one workgroup of a compute shader has more.
  uint32_t invocations = kInvocations;
  /// How many dimensions of workgroups the shader seems to expect.
  uint32_t dimensions = 1;
  /// The device can index images and buffers by a value that differs between invocations.
  bool non_uniform_indexing = false;

  std::vector<Region> regions;
  /// By binding number. The state itself is bound after the last.
  std::vector<Binding> bindings;
  /// The first cell of each stage variable, and of each call's records and replies, by their keys.
  std::map<std::string, uint32_t> cells;
  Span push_constants;
  /// What device addresses point into.
  Span heap;
  /// Bits that the instrumented copies set. The first says that a loop ran out of its budget, and
  /// the rest which of the reference's blocks ran.
  Span marks;
  Span finished;
  uint32_t blocks = 0;
  /// In those blocks, less the loads and stores that an optimiser would remove.
  uint32_t instructions = 0;

  /// The state from here on comes back from the device.
  uint32_t results_offset = 0;
  uint32_t state_bytes = 0;

  /// The reference has 16-bit floats.
  bool half_precision = false;
  /// The sizes in bytes of the floats for which it has SignedZeroInfNanPreserve.
  std::vector<uint32_t> signed_zero_sizes;
  /// The reference's own constants, which its branches are likely to test for.
  std::vector<uint32_t> int_constants;
  std::vector<float> float_constants;
  /// The bits of those that particular words are compared with.
  std::vector<std::vector<uint32_t>> hints;

  bool wrapped() const { return host == Host::kCompute && model != spv::ExecutionModelGLCompute; }
  uint32_t group_size() const { return workgroup_size[0] * workgroup_size[1] * workgroup_size[2]; }
};

/// Names a resource so that the reference's and the candidate's variables for it match.
std::string ResourceKey(const spirv::Index& index, const spirv::Resource& resource);

/// Lays out the state for two modules from `IsolateEntryPoint`. Returns Unimplemented, with the
/// reason, for what the verifier cannot drive.
absl::StatusOr<Plan> MakePlan(const spirv::Index& reference, const spirv::Index& candidate);

}  // namespace shadercache::verifier
