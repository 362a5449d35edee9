#include "compiler/source/hlsl/packing.h"

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "compiler/source/refusal.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

constexpr uint32_t kRegisterBytes = 16;

struct Placement {
  std::optional<uint32_t> offset;
  bool is_row_major = false;
};

// By the names that glslang gives a structure and its member.
using Placements = std::map<std::pair<std::string, std::string>, Placement>;

absl::StatusOr<std::optional<uint32_t>> OffsetOf(const Tokens& tokens, const Outline& outline,
                                                 const Declaration& member) {
  const std::string place = tokens.Place(member.name_at);
  if (const std::optional<Range> given = outline.Attribute(member, "vk::offset")) {
    if (const std::optional<uint32_t> offset = tokens.Number(*given)) return offset;
    return RefuseFeature("a vk::offset that is no plain number", place);
  }
  const size_t at = tokens.Find(member.suffix, {member.parent ? "packoffset" : "register"});
  const std::string slot(tokens[at + 2]);
  uint32_t number = 0;
  if (at == member.suffix.end || !slot.starts_with('c')) return std::nullopt;
  if (!absl::SimpleAtoi(slot.substr(1), &number)) return RefuseFeature("the offset " + slot, place);
  const size_t component =
      tokens[at + 3] == "." ? std::string_view("xyzwrgba").find(tokens[at + 4]) : 0;
  return number * kRegisterBytes + static_cast<uint32_t>(component % 4 * 4);
}

// A ConstantBuffer<T> is a structure of T's members under its own name, and so is a push constant.
std::vector<std::string> NamesOf(const Tokens& tokens, const Outline& outline,
                                 const Declaration& type) {
  std::vector<std::string> names = {type.name};
  if (tokens[type.name_at] != type.name) names = {""};
  for (const Declaration& each : outline.all()) {
    if (each.parent || each.kind != Declaration::kVariable) continue;
    const Declaration* alias = outline.Find(Declaration::kTypedef, tokens[each.specifiers.end - 2]);
    if (each.type == type.name || tokens.Holds(each.specifiers, {type.name}) ||
        (alias != nullptr && alias->type == type.name))
      names.insert(names.end(), {each.name, each.name + "_type"});
  }
  return names;
}

absl::StatusOr<Placements> PlacementsOf(const Tokens& tokens, const Outline& outline) {
  Placements placements;
  std::map<size_t, std::vector<std::string>> names;
  std::set<bool> globals_have_offsets;
  for (const Declaration& each : outline.all()) {
    if (each.kind != Declaration::kVariable || outline.HoldsResource(each.type)) continue;
    ASSIGN_OR_RETURN(const std::optional<uint32_t> offset, OffsetOf(tokens, outline, each));
    const Placement placement{offset, each.is_row_major};
    if (each.parent) {
      auto& owners = names[*each.parent];
      if (owners.empty()) owners = NamesOf(tokens, outline, outline.all()[*each.parent]);
      for (const std::string& owner : owners) placements[{owner, each.name}] = placement;
    } else if (outline.IsExternal(each) && !outline.Attribute(each, "vk::push_constant")) {
      placements[{kGlobalsName, each.name}] = placement;
      globals_have_offsets.insert(offset.has_value());
    }
  }
  if (globals_have_offsets.size() > 1) return RefuseFeature("register(cN) on only some globals");
  return placements;
}

uint32_t RoundUp(uint32_t value, uint32_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

class Packer {
 public:
  Packer(const spirv::Module& module, Placements placements)
      : index_(module), placements_(std::move(placements)) {
    for (const spirv::Instruction& each : module.globals) {
      if (each.op != spv::OpVariable) continue;
      const spirv::Id block = index_.StripArrays(index_.Pointee(each.id));
      const bool is_uniform = each[0] == spv::StorageClassUniform;
      if (!is_uniform && each[0] != spv::StorageClassStorageBuffer &&
          each[0] != spv::StorageClassPushConstant)
        continue;
      least_alignment_ = is_uniform && index_.Has(block, spv::DecorationBlock) ? kRegisterBytes : 1;
      Pack(block, false);
    }
  }

  // glslang has made every decoration that is needed, so only their values change.
  void Correct(spirv::Instruction& each) const {
    if (each.op == spv::OpDecorate && each[1] == spv::DecorationArrayStride &&
        strides_.contains(each[0]))
      each.operands[2] = strides_.at(each[0]);
    const auto found = members_.find({each[0], each[1]});
    if (each.op != spv::OpMemberDecorate || found == members_.end()) return;
    const Member& member = found->second;
    if (each[2] == spv::DecorationOffset) each.operands[3] = member.offset;
    if (each[2] == spv::DecorationMatrixStride) each.operands[3] = member.matrix_stride;
    // A row of HLSL is a column of SPIR-V.
    if (each[2] == spv::DecorationRowMajor || each[2] == spv::DecorationColMajor)
      each.operands[2] = member.is_row_major ? spv::DecorationColMajor : spv::DecorationRowMajor;
  }

 private:
  struct Extent {
    uint32_t alignment = 1;
    uint32_t size = 0;
    uint32_t matrix_stride = 0;
  };
  struct Member {
    uint32_t offset = 0;
    uint32_t matrix_stride = 0;
    bool is_row_major = false;
  };

  static Extent VectorOf(uint32_t scalar_size, uint32_t length) {
    return {scalar_size * (length == 3 ? 4 : length), scalar_size * length};
  }
  uint32_t ScalarSize(spirv::Id vector) const { return index_[index_[vector][0]][0] / 8; }

  Extent Pack(spirv::Id id, bool is_row_major) {
    const spirv::Instruction& type = index_[id];
    switch (type.op) {
      case spv::OpTypeInt:
      case spv::OpTypeFloat:
        return {type[0] / 8, type[0] / 8};
      case spv::OpTypeVector:
        return VectorOf(ScalarSize(id), type[1]);
      case spv::OpTypeMatrix: {
        const uint32_t rows = type[1];
        const uint32_t columns = index_[type[0]][1];
        const Extent line = VectorOf(ScalarSize(type[0]), is_row_major ? columns : rows);
        const uint32_t stride = std::max(line.alignment, least_alignment_);
        return {stride, stride * (is_row_major ? rows : columns), stride};
      }
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray: {
        Extent extent = Pack(type[0], is_row_major);
        extent.alignment = std::max(extent.alignment, least_alignment_);
        strides_[id] = RoundUp(std::max(extent.size, 1U), extent.alignment);
        extent.size = strides_[id] * index_.Length(id);
        return extent;
      }
      case spv::OpTypeStruct:
        if (!structures_.contains(id)) structures_.emplace(id, PackStructure(type));
        return structures_.at(id);
      default:
        return {};
    }
  }

  Extent PackStructure(const spirv::Instruction& type) {
    Extent whole{least_alignment_};
    uint32_t offset = 0;
    for (uint32_t i = 0; i < type.operands.size(); ++i) {
      const auto given = placements_.find({index_.Name(type.id), index_.Name(type.id, i)});
      const Placement placement =
          given != placements_.end()
              ? given->second
              : Placement{.is_row_major = index_.Has(type.id, spv::DecorationColMajor, i)};
      const Extent member = Pack(type[i], placement.is_row_major);
      offset = placement.offset.value_or(Align(offset, type[i], member));
      members_[{type.id, i}] = {offset, member.matrix_stride, placement.is_row_major};
      offset += member.size;
      whole = {std::max(whole.alignment, member.alignment), std::max(whole.size, offset)};
    }
    whole.size = RoundUp(whole.size, whole.alignment);
    return whole;
  }

  uint32_t Align(uint32_t offset, spirv::Id type, const Extent& extent) const {
    if (index_[type].op != spv::OpTypeVector || ScalarSize(type) > 4)
      return RoundUp(offset, extent.alignment);
    offset = RoundUp(offset, ScalarSize(type));
    const bool straddles = offset % kRegisterBytes + extent.size > kRegisterBytes;
    return straddles ? RoundUp(offset, kRegisterBytes) : offset;
  }

  const spirv::Index index_;
  const Placements placements_;
  uint32_t least_alignment_ = 1;
  // glslang declares a type anew for each kind of layout, so an id has only one.
  std::map<spirv::Id, Extent> structures_;
  std::map<spirv::Id, uint32_t> strides_;
  std::map<std::pair<spirv::Id, uint32_t>, Member> members_;
};

}  // namespace

absl::Status PackBuffers(const Tokens& tokens, const Outline& outline, spirv::Module& module) {
  ASSIGN_OR_RETURN(Placements placements, PlacementsOf(tokens, outline));
  const Packer packer(module, std::move(placements));
  for (spirv::Instruction& each : module.globals) packer.Correct(each);
  return absl::OkStatus();
}

}  // namespace shadercache::source::hlsl
