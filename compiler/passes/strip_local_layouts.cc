#include "compiler/passes/strip_local_layouts.h"

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::IdSet;
using spirv::Instruction;

// Before SPIR-V 1.4 a value is converted piece by piece.
constexpr uint64_t kMaxPiecesConverted = 1 << 16;

bool IsLayout(const Instruction& global) {
  if (global.op != spv::OpDecorate && global.op != spv::OpMemberDecorate) return false;
  const uint32_t kind = global[global.op == spv::OpDecorate ? 1 : 2];
  return (kind >= spv::DecorationBlock && kind <= spv::DecorationMatrixStride) ||
         kind == spv::DecorationOffset;
}

// The operands that are the types of an aggregate's parts. `I` is `Instruction`, const or not.
template <typename I>
auto PartsOf(I& type) {
  const bool is_array = type.op == spv::OpTypeArray || type.op == spv::OpTypeRuntimeArray;
  const size_t count = type.op == spv::OpTypeStruct ? type.operands.size() : is_array ? 1 : 0;
  return std::span(type.operands).first(std::min(count, type.operands.size()));
}

// Parts are declared first, so each of these takes one sweep.
IdSet WithParts(const spirv::Module& module, IdSet types) {
  for (size_t i = module.globals.size(); i-- > 0;) {
    const Instruction& type = module.globals[i];
    if (types.contains(type.id)) types.insert(PartsOf(type).begin(), PartsOf(type).end());
  }
  return types;
}

IdSet WithContainers(const spirv::Module& module, IdSet types) {
  for (const Instruction& type : module.globals) {
    if (std::ranges::any_of(PartsOf(type), [&](Id part) { return types.contains(part); }))
      types.insert(type.id);
  }
  return types;
}

IdSet StorageWithoutLayout(const spirv::Module& module) {
  IdSet classes = {spv::StorageClassWorkgroup};
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpCapability &&
        global[0] == spv::CapabilityWorkgroupMemoryExplicitLayoutKHR)
      classes.clear();
  }
  if (module.version >= spirv::Version(1, 5))
    classes.insert({spv::StorageClassFunction, spv::StorageClassPrivate});
  return classes;
}

// The types that have a layout, and lie in a variable that may not.
IdSet FindOffenders(const spirv::Module& module) {
  const IdSet forbidden = StorageWithoutLayout(module);
  IdSet variable_types;
  const auto note = [&](const Instruction& variable) {
    if (variable.op == spv::OpVariable && forbidden.contains(variable[0]))
      variable_types.insert(variable.type);
  };
  std::ranges::for_each(module.globals, note);
  ForEachInBlocks(module, note);
  IdSet held;
  for (const Instruction& pointer : module.globals) {
    if (variable_types.contains(pointer.id)) held.insert(pointer[1]);
  }
  held = WithParts(module, std::move(held));
  IdSet offenders;
  for (const Instruction& global : module.globals) {
    if (IsLayout(global) && held.contains(global[0])) offenders.insert(global[0]);
  }
  for (const Instruction& pointer : module.globals) {
    // A device address's stride is no layout of the memory that holds the address.
    if (pointer.op == spv::OpTypePointer) offenders.erase(pointer.id);
  }
  return offenders;
}

class Stripper {
 public:
  Stripper(spirv::Module& module, const IdSet& offenders)
      : before_(module),
        index_(before_),
        module_(module),
        affected_(WithContainers(module, offenders)) {
    FindStorageThatKeepsLayout();
  }

  void Run() {
    SplitTypes();
    spirv::Builder builder(module_);
    RewriteInstructions(builder,
                        [&](Instruction& access, Emitter& code) { return Convert(access, code); });
  }

 private:
  void FindStorageThatKeepsLayout() {
    IdSet blocks;
    for (const Instruction& global : before_.globals) {
      if (global.op == spv::OpDecorate && global[1] == spv::DecorationBlock)
        blocks.insert(global[0]);
    }
    blocks = WithContainers(before_, std::move(blocks));
    keeping_ = {spv::StorageClassUniform, spv::StorageClassStorageBuffer,
                spv::StorageClassPhysicalStorageBuffer};
    for (const Instruction& pointer : before_.globals) {
      if (pointer.op == spv::OpTypePointer && blocks.contains(pointer[1]))
        keeping_.insert(pointer[0]);
    }
    for (const uint32_t storage : StorageWithoutLayout(before_)) keeping_.erase(storage);
    keeping_.erase(spv::StorageClassFunction);
    keeping_.erase(spv::StorageClassPrivate);
  }

  // The types that values and plain memory have, and those that buffers have.
  std::pair<IdSet, IdSet> FindUses() const {
    IdSet plain;
    IdSet laid_out;
    const auto note = [&](const Instruction& instruction) {
      plain.insert(instruction.type);
      if (instruction.op == spv::OpTypePointer)
        (keeping_.contains(instruction[0]) ? laid_out : plain).insert(instruction[1]);
      if (instruction.op == spv::OpTypeFunction)
        plain.insert(instruction.operands.begin(), instruction.operands.end());
    };
    std::ranges::for_each(before_.globals, note);
    ForEachInBlocks(before_, note);
    return {WithParts(before_, std::move(plain)), WithParts(before_, std::move(laid_out))};
  }

  Id Twin(Id type) const { return twins_.contains(type) ? twins_.at(type) : type; }

  Instruction WithTwinParts(Instruction type) const {
    for (Id& part : PartsOf(type)) part = Twin(part);
    return type;
  }

  // A type keeps its id for its plain uses, so that constants and functions stay as they are.
  void SplitTypes() {
    const auto [plain, laid_out] = FindUses();
    const auto is_stripped = [&](Id type) {
      return affected_.contains(type) && plain.contains(type);
    };
    for (const Instruction& type : before_.globals) {
      if (is_stripped(type.id) && laid_out.contains(type.id)) twins_[type.id] = module_.bound++;
    }
    module_.globals.clear();
    for (Instruction global : before_.globals) {
      if (spirv::IsAboutFirstOperand(global.op) && is_stripped(global[0])) {
        if (!IsLayout(global)) module_.globals.push_back(global);
        if (!twins_.contains(global[0])) continue;
        global.operands[0] = Twin(global[0]);
      } else if (twins_.contains(global.id)) {
        module_.globals.push_back(global);
        global = WithTwinParts(global);
        global.id = Twin(global.id);
      } else if (global.op == spv::OpTypePointer && keeping_.contains(global[0]) &&
                 twins_.contains(global[1])) {
        global.operands[1] = Twin(global[1]);
      } else if (!plain.contains(global.id)) {
        global = WithTwinParts(global);
      }
      module_.globals.push_back(std::move(global));
    }
  }

  // What a pointer now points to.
  Id Behind(Id pointer) const {
    const Id type = index_.Pointee(pointer);
    return keeping_.contains(index_.TypeOf(pointer)[0]) ? Twin(type) : type;
  }

  // Between a type and its twin.
  Id Copy(Id value, Id type, bool to_twin, Emitter& code) {
    if (!twins_.contains(type)) return value;
    const Id result_type = to_twin ? Twin(type) : type;
    pieces_ += std::max<uint64_t>(index_.Length(type), 1);
    if (module_.version >= spirv::Version(1, 4) || pieces_ > kMaxPiecesConverted) {
      return code.Value(spv::OpCopyLogical, result_type, {value});
    }
    spirv::Words parts;
    for (uint32_t i = 0; i < index_.Length(type); ++i) {
      const Id part = index_.Element(type, i);
      // A part is declared first. Checking that keeps a damaged module from looping here.
      if (&index_[part] >= &index_[type] && twins_.contains(part)) break;
      parts.push_back(
          Copy(code.Value(spv::OpCompositeExtract, to_twin ? part : Twin(part), {value, i}), part,
               to_twin, code));
    }
    return code.Value(spv::OpCompositeConstruct, result_type, parts);
  }

  bool Convert(Instruction& access, Emitter& code) {
    const Id type = index_.Pointee(access[0]);
    if (access.op == spv::OpLoad && Behind(access[0]) != type) {
      const Id value =
          Copy(code.Value(spv::OpLoad, Twin(type), access.operands), type, /*to_twin=*/false, code);
      access = {spv::OpCopyObject, type, access.id, {value}};
    } else if (access.op == spv::OpStore && access[1] != 0 && Behind(access[0]) != type) {
      access.operands[1] = Copy(access[1], type, /*to_twin=*/true, code);
    } else if (access.op == spv::OpCopyMemory && access[1] != 0 &&
               Behind(access[0]) != Behind(access[1])) {
      // Its memory operands hold for both sides.
      const Id value = code.Value(spv::OpLoad, Behind(access[1]),
                                  {access.operands.begin() + 1, access.operands.end()});
      access.op = spv::OpStore;
      access.operands[1] = Copy(value, type, Behind(access[0]) != type, code);
    }
    return false;
  }

  const spirv::Module before_;
  const spirv::Index index_;
  spirv::Module& module_;
  // The offenders, and all that contains one.
  const IdSet affected_;
  IdSet keeping_;
  absl::flat_hash_map<Id, Id> twins_;
  uint64_t pieces_ = 0;
};

}  // namespace

size_t StripLocalLayouts(spirv::Module& module) {
  const IdSet offenders = FindOffenders(module);
  if (!offenders.empty()) Stripper(module, offenders).Run();
  return offenders.size();
}

}  // namespace shadercache::passes
