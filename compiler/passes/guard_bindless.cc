#include "compiler/passes/guard_bindless.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/status_macros.h"
#include "compiler/spirv/builder.h"
#include "compiler/spirv/derived_handles.h"
#include "compiler/spirv/resources.h"
#include "proto/identity/texture_types.h"

namespace shadercache::passes {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

// An access chain that picks a slot of the table.
struct Access {
  uint32_t type_id = 0;
  // Another that will do, or the same.
  uint32_t other_type_id = 0;
  bool is_buffer = false;
  bool non_uniform = false;
  // The chain, and what is made from it.
  std::vector<Id> handles;
};

TextureShape ShapeOf(const spirv::ImageType& image) {
  switch (image.dim) {
    case spv::Dim1D:
      return image.arrayed ? TextureShape::k1DArray : TextureShape::k1D;
    case spv::Dim3D:
      return TextureShape::k3D;
    case spv::DimCube:
      return image.arrayed ? TextureShape::kCubeArray : TextureShape::kCube;
    case spv::DimBuffer:
      return TextureShape::kBuffer;
    default:
      if (image.multisampled)
        return image.arrayed ? TextureShape::kMultisampledArray : TextureShape::kMultisampled;
      return image.arrayed ? TextureShape::k2DArray : TextureShape::k2D;
  }
}

bool IsTexture(v1::DescriptorKind kind) {
  return kind == v1::DESCRIPTOR_KIND_SAMPLED_IMAGE ||
         kind == v1::DESCRIPTOR_KIND_COMBINED_IMAGE_SAMPLER ||
         kind == v1::DESCRIPTOR_KIND_UNIFORM_TEXEL_BUFFER;
}

void RequireIndexing(spirv::Builder& builder, spv::Capability capability) {
  builder.Require(capability);
  if (builder.module().version < spirv::Version(1, 5))
    builder.RequireExtension("SPV_EXT_descriptor_indexing");
}

// Finds the accesses to one of the variables at the table's binding.
class AccessFinder {
 public:
  AccessFinder(const spirv::Index& index, const spirv::DerivedHandles& derived,
               const spirv::Resource& table)
      : index_(index), derived_(derived), table_(table) {}

  absl::Status Find(std::map<Id, Access>& accesses) const {
    for (std::vector<Id> pointers = {table_.variable}; !pointers.empty();) {
      const auto users = derived_.UsersOf(pointers.back());
      pointers.pop_back();
      for (const Instruction* user : users) {
        const bool is_chain =
            user->op == spv::OpAccessChain || user->op == spv::OpInBoundsAccessChain;
        if (is_chain && user->operands.size() > 1) {
          accesses[user->id] = Describe(*user);
        } else if (is_chain || user->op == spv::OpCopyObject) {
          pointers.push_back(user->id);
        } else if (user->op != spv::OpExtInst) {  // That would be debug information.
          return absl::FailedPreconditionError(
              "the table is used as a whole, and not slot by slot");
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  Access Describe(const Instruction& chain) const {
    const spirv::ImageType image(index_[table_.type]);
    Access access{.is_buffer = image.dim == spv::DimBuffer,
                  .non_uniform = index_.Has(chain[1], spv::DecorationNonUniform),
                  .handles = derived_.From(chain.id)};
    bool is_depth = image.depth;
    for (const Id handle : access.handles) {
      access.non_uniform = access.non_uniform || index_.Has(handle, spv::DecorationNonUniform);
      for (const Instruction* user : derived_.UsersOf(handle))
        is_depth = is_depth || spirv::IsDepthComparison(user->op);
    }
    const Instruction& component = index_[image.component];
    const TexelKind integer = component[1] != 0 ? TexelKind::kInt : TexelKind::kUint;
    access.type_id = TextureTypeId(ShapeOf(image), component.op == spv::OpTypeInt ? integer
                                                   : is_depth ? TexelKind::kDepth
                                                              : TexelKind::kFloat);
    // A depth texture is also read as floats, and asked for its size, through the same slot.
    access.other_type_id = component.op == spv::OpTypeInt
                               ? access.type_id
                               : TextureTypeId(ShapeOf(image), TexelKind::kDepth);
    return access;
  }

  const spirv::Index& index_;
  const spirv::DerivedHandles& derived_;
  const spirv::Resource& table_;
};

class Rewriter {
 public:
  Rewriter(const spirv::Index& index, spirv::Module& module, const BindlessGuard& guard)
      : index_(index), builder_(module), guard_(guard) {}

  void Run(const std::map<Id, Access>& accesses) {
    DeclareMetadata();
    RewriteInstructions(builder_, [&](Instruction& chain, Emitter& code) {
      if (const auto found = accesses.find(chain.id); found != accesses.end())
        Guard(chain, found->second, code);
      return false;
    });
    for (Instruction& instruction : generated_) builder_.module().Append(std::move(instruction));
  }

 private:
  void DeclareMetadata() {
    const Id type_ids = builder_.Add(spv::OpTypeRuntimeArray, 0, {builder_.Uint()});
    builder_.Decorate(type_ids, spv::DecorationArrayStride, {sizeof(uint32_t)});
    metadata_ = builder_.StorageBuffer({builder_.Uint(), type_ids}, guard_.metadata.set,
                                       guard_.metadata.binding);
    builder_.Name(metadata_.variable, "bindless_metadata");
    builder_.Name(metadata_.block, "BindlessMetadata");
    for (const uint32_t member : {0, 1}) {
      builder_.NameMember(metadata_.block, member, member == 0 ? "length" : "type_ids");
      builder_.DecorateMember(metadata_.block, member, spv::DecorationOffset,
                              {member * uint32_t{sizeof(uint32_t)}});
      builder_.DecorateMember(metadata_.block, member, spv::DecorationNonWritable);
    }
    if (builder_.module().version < spirv::Version(1, 4)) return;
    for (Instruction& entry : builder_.module().globals) {
      if (entry.op == spv::OpEntryPoint) entry.operands.push_back(metadata_.variable);
    }
  }

  Id LoadMetadata(Emitter& code, spirv::Words path) {
    path.insert(path.begin(), metadata_.variable);
    const Id pointer =
        code.Value(spv::OpAccessChain, builder_.Pointer(metadata_.storage, builder_.Uint()), path);
    return code.Value(spv::OpLoad, builder_.Uint(), {pointer});
  }

  // A function from an index to the slot to take. It branches, since no element of `type_ids` is
  // sure to exist; and being a function, it leaves the callers' blocks as they are.
  Id AddSlotFunction(uint32_t type_id, uint32_t other_type_id) {
    Emitter code(builder_, generated_);
    const Id uint = builder_.Uint();
    const Id truth = builder_.Bool();
    const Id function = code.Value(spv::OpFunction, uint,
                                   {0, builder_.Declare(spv::OpTypeFunction, 0, {uint, uint})});
    builder_.Name(function, absl::StrCat("bindless_slot_", type_id));
    const Id index = code.Value(spv::OpFunctionParameter, uint);
    const Id entry = code.Value(spv::OpLabel, 0);
    const Id look = builder_.NewId();
    const Id merge = builder_.NewId();

    const Id length = LoadMetadata(code, {builder_.UintConstant(0)});
    const Id bound = code.Value(spv::OpArrayLength, uint, {metadata_.variable, 1});
    const Id in_range = code.Value(spv::OpLogicalAnd, truth,
                                   {code.Value(spv::OpULessThan, truth, {index, length}),
                                    code.Value(spv::OpULessThan, truth, {index, bound})});
    code.Do(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
    code.Do(spv::OpBranchConditional, {in_range, look, merge});

    code.Add({.op = spv::OpLabel, .id = look});
    const Id found = LoadMetadata(code, {builder_.UintConstant(1), index});
    const auto is = [&](uint32_t id) {
      return code.Value(spv::OpIEqual, truth, {found, builder_.UintConstant(id)});
    };
    const Id matches = type_id == other_type_id
                           ? is(type_id)
                           : code.Value(spv::OpLogicalOr, truth, {is(type_id), is(other_type_id)});
    code.Do(spv::OpBranch, {merge});

    code.Add({.op = spv::OpLabel, .id = merge});
    const Id usable = code.Value(
        spv::OpPhi, truth, {matches, look, builder_.Declare(spv::OpConstantFalse, truth), entry});
    const uint32_t position =
        std::ranges::find(guard_.default_types, type_id) - guard_.default_types.begin();
    code.Do(spv::OpReturnValue,
            {code.Value(spv::OpSelect, uint,
                        {usable, index, code.WithConstant(spv::OpIAdd, length, position)})});
    code.Do(spv::OpFunctionEnd);
    return function;
  }

  // Whatever is negative, or does not fit, becomes too large for any table.
  Id AsUnsigned(Id index, Emitter& code) {
    const Instruction& type = index_.TypeOf(index);
    const Id uint = builder_.Uint();
    if (type[0] == 32) return type.id == uint ? index : code.Value(spv::OpBitcast, uint, {index});
    const Id word =
        code.Value(type[0] < 32 && type[1] != 0 ? spv::OpSConvert : spv::OpUConvert, uint, {index});
    if (type[0] < 32) return word;
    const Id fits = code.Value(spv::OpULessThan, builder_.Bool(),
                               {index, builder_.Declare(spv::OpConstant, type.id, {0, 1})});
    return code.Value(spv::OpSelect, uint, {fits, word, builder_.UintConstant(UINT32_MAX)});
  }

  void Guard(Instruction& chain, const Access& access, Emitter& code) {
    Id& function = functions_[access.type_id];
    if (function == 0) function = AddSlotFunction(access.type_id, access.other_type_id);
    chain.op = spv::OpAccessChain;
    chain.operands[1] =
        code.Value(spv::OpFunctionCall, builder_.Uint(), {function, AsUnsigned(chain[1], code)});

    RequireIndexing(builder_, access.is_buffer
                                  ? spv::CapabilityUniformTexelBufferArrayDynamicIndexing
                                  : spv::CapabilitySampledImageArrayDynamicIndexing);
    if (!access.non_uniform) return;
    builder_.Require(access.is_buffer ? spv::CapabilityUniformTexelBufferArrayNonUniformIndexing
                                      : spv::CapabilitySampledImageArrayNonUniformIndexing);
    builder_.Decorate(chain[1], spv::DecorationNonUniform);
    // Inlining the function loses the index's, and Vulkan wants it on what an access takes anyway.
    for (const Id handle : access.handles) {
      if (!index_.Has(handle, spv::DecorationNonUniform) && decorated_.insert(handle).second) {
        builder_.Decorate(handle, spv::DecorationNonUniform);
      }
    }
  }

  const spirv::Index& index_;
  spirv::Builder builder_;
  const BindlessGuard& guard_;
  spirv::Builder::Buffer metadata_;
  // By type id.
  std::map<uint32_t, Id> functions_;
  std::vector<Instruction> generated_;
  spirv::IdSet decorated_;
};

// The default textures may lie past a declared size. glslang even gives an unsized table one, if it
// has only constant indices.
void MakeUnsized(const spirv::Index& index, Id table, spirv::Module& module) {
  const Id array = index.Pointee(table);
  if (index[array].op != spv::OpTypeArray) return;
  const Instruction unsized{spv::OpTypeRuntimeArray, 0, module.bound++, {index.Element(array)}};
  const Instruction pointer{
      spv::OpTypePointer, 0, module.bound++, {spv::StorageClassUniformConstant, unsized.id}};
  const auto variable = std::ranges::find(module.globals, table, &Instruction::id);
  variable->type = pointer.id;
  module.globals.insert(variable, {unsized, pointer});
  spirv::IdSet copies = {table};
  ForEachInBlocks(module, [&](Instruction& copy) {
    if (copy.type != index[table].type || !copies.contains(copy[0])) return;
    copy.type = pointer.id;
    copies.insert(copy.id);
  });
  spirv::Builder builder(module);
  RequireIndexing(builder, spv::CapabilityRuntimeDescriptorArray);
}

absl::Status CheckTable(const spirv::Index& index, const spirv::Resource& table) {
  const Id array = index.Pointee(table.variable);
  if (IsTexture(table.kind) && index.StripArrays(array) != array &&
      index.StripArrays(array) == index.Element(array)) {
    return absl::OkStatus();
  }
  const std::string name = index.Name(table.variable);
  return absl::InvalidArgumentError(absl::StrCat(name.empty() ? "what the module has there" : name,
                                                 " is no array of sampled textures"));
}

absl::StatusOr<std::vector<uint32_t>> ChooseDefaults(const std::map<Id, Access>& accesses,
                                                     const std::vector<uint32_t>& given) {
  std::set<uint32_t> used;
  for (const auto& [chain, access] : accesses) used.insert(access.type_id);
  if (given.empty()) return std::vector(used.begin(), used.end());
  for (const uint32_t type_id : used) {
    if (std::ranges::count(given, type_id) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("the module reads it as type ", type_id,
                                                   ", which is not among the default types"));
  }
  return given;
}

}  // namespace

absl::StatusOr<std::optional<GuardedTable>> GuardBindless(spirv::Module& module,
                                                          const BindlessGuard& guard) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  const spirv::DerivedHandles derived(index);
  std::map<Id, Access> accesses;
  std::vector<Id> used_tables;
  bool has_table = false;
  bool is_taken = false;
  const std::vector<spirv::Resource> resources = FindResources(index);
  const bool has_textures = std::ranges::any_of(resources, [&](const spirv::Resource& each) {
    return IsTexture(each.kind) && BindingPoint{each.set, each.binding} == guard.table;
  });
  for (const spirv::Resource& resource : resources) {
    const BindingPoint point{resource.set, resource.binding};
    is_taken = is_taken || point == guard.metadata;
    if (point != guard.table) continue;
    has_table = true;
    // DXC has a table's combined descriptors give their sampler through a variable of its own.
    const bool is_lone_sampler =
        resource.kind == v1::DESCRIPTOR_KIND_SAMPLER && resource.count == 1;
    if (derived.UsersOf(resource.variable).empty() || (is_lone_sampler && has_textures)) continue;
    RETURN_IF_ERROR(CheckTable(index, resource));
    used_tables.push_back(resource.variable);
    RETURN_IF_ERROR(AccessFinder(index, derived, resource).Find(accesses));
  }
  if (!has_table) return std::nullopt;
  if (is_taken) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the module already uses binding ", Name(guard.metadata), "; give the metadata another"));
  }

  GuardedTable result;
  ASSIGN_OR_RETURN(result.default_types, ChooseDefaults(accesses, guard.default_types));
  for (const auto& [chain, access] : accesses)
    result.handles.insert(access.handles.begin(), access.handles.end());
  for (const Id table : used_tables) MakeUnsized(index, table, module);
  const BindlessGuard complete{guard.table, guard.metadata, result.default_types};
  Rewriter(index, module, complete).Run(accesses);
  return result;
}

}  // namespace shadercache::passes
