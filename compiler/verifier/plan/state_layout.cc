#include "compiler/verifier/plan/state_layout.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/verifier/plan/data_flow.h"
#include "compiler/verifier/plan/fields.h"
#include "compiler/verifier/plan/hints.h"
#include "compiler/verifier/plan/image_shapes.h"
#include "compiler/verifier/plan/stage_calls.h"
#include "compiler/verifier/plan/steering.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Index;
using spirv::Resource;

// No device asks more of a buffer's offset, and every texel size divides it.
constexpr uint32_t kAlignment = 256;
constexpr uint32_t kMaxDescriptors = 1 << 20;

absl::Status TooLarge() {
  return absl::UnimplementedError(absl::StrCat("its resources need more than the ",
                                               kMaxStateBytes >> 20,
                                               " MiB that the verifier provides"));
}

// Room for each invocation to have several elements of its own.
uint32_t UnsizedLength(uint32_t stride) {
  constexpr uint32_t kUsualBytes = 64 << 10;
  constexpr uint32_t kMostBytes = 256 << 10;
  return std::max(
      std::clamp(stride * uint64_t{kInvocations}, uint64_t{kUsualBytes}, uint64_t{kMostBytes}) /
          stride,
      uint64_t{1});
}

// Takes each module twice: for what it only reads, then for what it may write.
class Planner {
 public:
  Planner(Plan& plan, const Index& reference)
      : plan_(plan),
        reference_(reference),
        hints_(FindHints(reference)),
        steering_(FindSteeringSources(reference)) {
    Allocate(kCellBytes);
  }

  absl::Status Add(const Index& index, const DataFlow& flow, bool results) {
    for (const Resource& resource : FindResources(index)) {
      if (IsWritable(resource.kind) == results) RETURN_IF_ERROR(Add(index, flow, resource));
    }
    const std::vector<StageVariable> variables = FindStageVariables(index);
    for (const StageVariable& variable : variables) {
      if (variable.role == Role::kScratch || (variable.role != Role::kInput) != results) continue;
      RETURN_IF_ERROR(
          AddCells(index, variable.key, {variable.type},
                   {.name = variable.name,
                    .role = variable.role,
                    .precision = flow.Of(variable.variable).precision,
                    .count = plan_.invocations / (variable.shared ? plan_.group_size() : 1),
                    .row = plan_.host == Host::kFragment ? kSide : 0}));
      if (&index == &reference_ &&
          std::ranges::count(steering_, variable.variable, &Source::variable) > 0) {
        for (Field& field : plan_.regions.back().fields) field.steers = true;
      }
    }
    absl::Status status;
    ForEachInBlocks(index.module(), [&](const spirv::Instruction& instruction) {
      if (const auto call = AsStageCall(index, instruction, variables))
        status.Update(Add(index, *call, results));
    });
    RETURN_IF_ERROR(status);
    return results ? AddHeap(index, flow) : AddPushConstants(index);
  }

  void StartResults() {
    plan_.marks = Allocate((plan_.blocks / 32 / 4 + 1) * kCellBytes + kCellBytes);
    plan_.results_offset = plan_.marks.offset;
    if (plan_.host != Host::kFragment) return;
    plan_.finished =
        AddRegion({.name = "the fragment's survival",
                   .role = Role::kFinished,
                   .stride = kCellBytes,
                   .count = kInvocations,
                   .fields = {{offsetof(FragmentEnd, kept)}, {offsetof(FragmentEnd, split_quad)}},
                   .row = kSide});
  }

  absl::Status Finish() {
    if (end_ > kMaxStateBytes) return TooLarge();
    plan_.state_bytes = end_;
    return absl::OkStatus();
  }

 private:
  static bool IsWritable(v1::DescriptorKind kind) {
    return kind == v1::DESCRIPTOR_KIND_STORAGE_BUFFER ||
           kind == v1::DESCRIPTOR_KIND_STORAGE_IMAGE ||
           kind == v1::DESCRIPTOR_KIND_STORAGE_TEXEL_BUFFER;
  }

  Span Allocate(uint64_t size) {
    const Span span{static_cast<uint32_t>(end_), static_cast<uint32_t>(size)};
    end_ += (size + kAlignment - 1) / kAlignment * kAlignment;
    return span;
  }

  Span AddRegion(Region region) {
    const Span span = Allocate(uint64_t{region.stride} * region.count);
    region.offset = span.offset;
    plan_.regions.push_back(std::move(region));
    return span;
  }

  void NoteSteeringAndHints(const Index& index, Id variable, uint64_t start,
                            std::vector<Field>& fields) {
    if (&index != &reference_) return;
    for (const Source& source : steering_) {
      if (source.variable != variable) continue;
      for (Field& field : fields)
        field.steers = field.steers || start + field.offset - source.offset < source.size;
    }
    const auto hints = hints_.find(variable);
    if (hints == hints_.end()) return;
    for (Field& field : fields) {
      const auto found = hints->second.find(start + field.offset);
      if (found == hints->second.end() || SizeOf(field.scalar) != 4) continue;
      plan_.hints.push_back(found->second);
      field.hints = plan_.hints.size();
    }
  }

  // A block is one region, and the unsized array at its end another.
  absl::StatusOr<Span> AddBlock(const Index& index, Id variable, Region region) {
    const Id type = index.StripArrays(index.Pointee(variable));
    if (CountCells(index, type) >= kMaxStateBytes) return TooLarge();
    uint64_t size = SizeOf(index, {type});
    if (end_ + size > kMaxStateBytes) return TooLarge();
    Region tail = region;
    const uint64_t members = index.Length(type);
    const spirv::Placed last = PlaceOf(index, {type}, members - 1);
    if (members > 0 && index[last.type].op == spv::OpTypeRuntimeArray) {
      tail.offset = end_ + last.offset;
      tail.stride =
          std::max(index.Decoration(last.type, spv::DecorationArrayStride).value_or(0), 1U);
      tail.count = UnsizedLength(tail.stride);
      size = std::max(size, last.offset + uint64_t{tail.stride} * tail.count);
      if (end_ + size > kMaxStateBytes) return TooLarge();
      spirv::Placed element = PlaceOf(index, last, 0);
      element.offset = 0;
      if (CountCells(index, element.type) > tail.stride || SizeOf(index, element) > tail.stride)
        return absl::UnimplementedError("the elements of an array in a buffer overlap");
      tail.fields = BufferFields(index, element);
      NoteSteeringAndHints(index, variable, last.offset, tail.fields);
      plan_.regions.push_back(std::move(tail));
    }
    region.stride = std::max<uint64_t>((size + 3) / 4 * 4, 4);
    region.fields = BufferFields(index, {type});
    NoteSteeringAndHints(index, variable, 0, region.fields);
    return AddRegion(std::move(region));
  }

  Span AddImage(const ImageChoice& image, Region region) {
    region.stride = image.shape.texel_bytes;
    region.count = 0;
    for (uint32_t level = 0; level < image.shape.levels; ++level) {
      region.count += image.shape.TexelsIn(level);
    }
    region.fields = image.fields;
    region.row = image.shape.height > 1 ? image.shape.width : 0;
    return AddRegion(std::move(region));
  }

  absl::Status Add(const Index& index, const DataFlow& flow, const Resource& resource) {
    const Usage& usage = flow.Of(resource.variable);
    const std::string key = ResourceKey(index, resource);
    const uint32_t count = resource.count == 0 ? kUnsizedDescriptors : resource.count;
    if (count > kMaxDescriptors) {
      return absl::UnimplementedError(
          absl::StrCat("it has an array of over ", kMaxDescriptors, " descriptors"));
    }
    if (const auto alias = std::ranges::find(plan_.bindings, key, &Binding::key);
        alias != plan_.bindings.end()) {
      alias->count = std::max(alias->count, count);
      alias->filters = alias->filters && !usage.unfiltered;
      return absl::OkStatus();
    }
    Binding binding{.key = key,
                    .kind = resource.kind,
                    .count = count,
                    .compares = usage.compared,
                    .filters = !usage.unfiltered};
    RETURN_IF_ERROR(AddContents(index, resource, usage, binding));
    plan_.bindings.push_back(std::move(binding));
    return absl::OkStatus();
  }

  absl::Status AddContents(const Index& index, const Resource& resource, const Usage& usage,
                           Binding& binding) {
    const spirv::Instruction& type = index[resource.type];
    if (resource.kind == v1::DESCRIPTOR_KIND_UNKNOWN) {
      return absl::UnimplementedError("the verifier does not know the type of one of its bindings");
    }
    if (type.op != spv::OpTypeImage && type.op != spv::OpTypeStruct) return absl::OkStatus();
    const std::string name = index.Name(resource.variable);
    for (uint32_t i = 0; i < std::min(binding.count, kDistinctDescriptors); ++i) {
      Region region{.name = absl::StrCat("binding ", resource.set, ":", resource.binding,
                                         binding.count > 1 ? absl::StrCat("[", i, "]") : "",
                                         name.empty() ? "" : absl::StrCat(" (", name, ")")),
                    .role = type.op == spv::OpTypeImage ? Role::kTexture : Role::kUniform,
                    .precision = usage.precision};
      if (IsWritable(resource.kind)) region.role = Role::kStorage;
      if (type.op == spv::OpTypeStruct) {
        ASSIGN_OR_RETURN(binding.contents.emplace_back(),
                         AddBlock(index, resource.variable, region));
        continue;
      }
      const ImageChoice image = ChooseImage(index, spirv::ImageType(type), usage);
      binding.image = image.shape;
      binding.filters = index[type[0]].op == spv::OpTypeFloat;
      binding.attachment_index =
          index.Decoration(resource.variable, spv::DecorationInputAttachmentIndex).value_or(0);
      binding.contents.push_back(AddImage(image, region));
    }
    return absl::OkStatus();
  }

  // A region whose elements hold `types`, one after another, after the fields that it has.
  absl::Status AddCells(const Index& index, const std::string& key, const std::vector<Id>& types,
                        Region region) {
    if (plan_.cells.contains(key)) return absl::OkStatus();
    for (const Id type : types) {
      const uint64_t bytes = CountCells(index, type) * kCellBytes;
      if (end_ + (region.stride + bytes) * region.count > kMaxStateBytes) return TooLarge();
      for (Field field : CellFields(index, type)) {
        field.offset += region.stride;
        region.fields.push_back(field);
      }
      region.stride += bytes;
    }
    plan_.cells[key] = AddRegion(std::move(region)).offset / kCellBytes;
    return absl::OkStatus();
  }

  absl::Status Add(const Index& index, const StageCall& call, bool results) {
    if (!results && call.reply_type != 0) {
      return AddCells(index, call.reply_key(), {call.reply_type},
                      {.name = "replies to " + call.name,
                       .role = Role::kInput,
                       .count = plan_.invocations * StageCall::kReplies});
    }
    if (!results || call.pure) return absl::OkStatus();
    return AddCells(index, call.key, call.RecordTypes(index),
                    {.name = call.name,
                     .role = Role::kRecord,
                     .precision = {.rounded = true,
                                   .half = plan_.half_precision,
                                   .single = true,
                                   .loses_zero_sign = true},
                     .stride = kCellBytes,
                     .count = plan_.invocations * StageCall::kRecords,
                     .fields = {{}},
                     .row = StageCall::kRecords});
  }

  absl::Status AddPushConstants(const Index& index) {
    for (const Id variable : FindVariables(index.module(), spv::StorageClassPushConstant)) {
      if (SizeOf(index, {index.Pointee(variable)}) <= plan_.push_constants.size) continue;
      ASSIGN_OR_RETURN(plan_.push_constants,
                       AddBlock(index, variable, {.name = "the push constants"}));
    }
    return absl::OkStatus();
  }

  absl::Status AddHeap(const Index& index, const DataFlow& flow) {
    for (const spirv::Instruction& global : index.module().globals) {
      if (global.op != spv::OpTypePointer) continue;
      if (global[0] != spv::StorageClassPhysicalStorageBuffer) continue;
      const uint32_t stride = index.Decoration(global[1], spv::DecorationArrayStride).value_or(0);
      if (std::max<uint64_t>(SizeOf(index, {global[1]}), stride) > kHeapWindowBytes) {
        return TooLarge();
      }
      if (plan_.heap.size != 0) continue;
      Precision precision = flow.OfHeap().precision;
      precision.float_bits = precision.rounded;
      plan_.heap = AddRegion({.name = "the memory behind device addresses",
                              .role = Role::kStorage,
                              .precision = precision,
                              .stride = 4,
                              .count = 3 * kHeapWindowBytes / 4,
                              .fields = {{.scalar = Scalar::kWord}}});
    }
    return absl::OkStatus();
  }

  Plan& plan_;
  const Index& reference_;
  const std::map<Id, Hints> hints_;
  const std::vector<Source> steering_;
  uint64_t end_ = 0;
};

}  // namespace

absl::Status LayOutState(const Index& reference, const Index& candidate, Plan& plan) {
  const DataFlow reference_flow(reference);
  const DataFlow candidate_flow(candidate);
  Planner planner(plan, reference);
  for (const bool results : {false, true}) {
    if (results) planner.StartResults();
    RETURN_IF_ERROR(planner.Add(reference, reference_flow, results));
    RETURN_IF_ERROR(planner.Add(candidate, candidate_flow, results));
  }
  return planner.Finish();
}

}  // namespace shadercache::verifier
