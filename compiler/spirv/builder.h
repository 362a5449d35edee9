#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "compiler/spirv/module.h"

namespace shadercache::spirv {

/// Adds declarations to a module, each in its proper section. The module must outlive it.
class Builder {
 public:
  explicit Builder(Module& module);

  Module& module() { return module_; }
  Id NewId() { return module_.bound++; }

  /// A type or constant: the module's own, if it has an equal one. Not for arrays and structures,
  /// which decorations tell apart.
  Id Declare(spv::Op op, Id type, const Words& operands = {});
  /// A new type, constant or variable.
  Id Add(spv::Op op, Id type, const Words& operands = {});

  Id Void() { return Declare(spv::OpTypeVoid, 0); }
  Id Bool() { return Declare(spv::OpTypeBool, 0); }
  Id Uint() { return Declare(spv::OpTypeInt, 0, {32, 0}); }
  Id Int() { return Declare(spv::OpTypeInt, 0, {32, 1}); }
  Id Float() { return Declare(spv::OpTypeFloat, 0, {32}); }
  Id Vector(Id component, uint32_t size) {
    return Declare(spv::OpTypeVector, 0, {component, size});
  }
  Id Pointer(uint32_t storage, Id pointee) {
    return Declare(spv::OpTypePointer, 0, {storage, pointee});
  }
  Id UintConstant(uint32_t value) { return Declare(spv::OpConstant, Uint(), {value}); }
  Id FloatConstant(float value);
  Id Null(Id type) { return Declare(spv::OpConstantNull, type); }
  /// A global variable. Listing it in entry points is the caller's job.
  Id Variable(spv::StorageClass storage, Id pointee, Id initializer = 0);

  struct Buffer {
    Id variable = 0;
    Id block = 0;
    spv::StorageClass storage = spv::StorageClassStorageBuffer;
  };
  /// A storage buffer, as the module's version spells one. Its members' offsets are the caller's
  /// job.
  Buffer StorageBuffer(const Words& members, uint32_t set, uint32_t binding);

  /// The module's own import of an extended instruction set, if it has one.
  Id Import(const std::string& set);
  void Name(Id target, const std::string& name);
  void NameMember(Id structure, uint32_t member, const std::string& name);
  void Decorate(Id target, spv::Decoration decoration, const Words& operands = {});
  void DecorateMember(Id structure, uint32_t member, spv::Decoration decoration,
                      const Words& operands = {});
  void Require(spv::Capability capability);
  void RequireExtension(const std::string& name);
  /// Adds an instruction of one of the sections before the types, at that section's end.
  void Insert(Instruction instruction);

 private:
  void InsertOnce(Instruction instruction);

  Module& module_;
  absl::flat_hash_map<std::tuple<spv::Op, Id, Words>, Id> declared_;
};

/// Writes instructions to the end of a list.
class Emitter {
 public:
  Emitter(Builder& builder, std::vector<Instruction>& out) : builder_(builder), out_(out) {}

  Builder& builder() { return builder_; }

  /// An instruction with a result, whose id it returns.
  Id Value(spv::Op op, Id type, const Words& operands = {});
  /// An instruction without one.
  void Do(spv::Op op, const Words& operands = {}) { out_.push_back({op, 0, 0, operands}); }
  void Add(Instruction instruction) { out_.push_back(std::move(instruction)); }

  /// `value op constant`, on unsigned words.
  Id WithConstant(spv::Op op, Id value, uint32_t constant) {
    return Value(op, builder_.Uint(), {value, builder_.UintConstant(constant)});
  }

 private:
  Builder& builder_;
  std::vector<Instruction>& out_;
};

/// Replaces each instruction inside a block by what `rewrite(instruction, emitter)` writes. If that
/// returns false the instruction, as it may have changed it, is kept after what was written.
template <typename Rewrite>
void RewriteInstructions(Builder& builder, Function& function, Rewrite rewrite) {
  for (Block& block : function.blocks) {
    std::vector<Instruction> body;
    body.reserve(block.body.size());
    Emitter emitter(builder, body);
    for (Instruction& instruction : block.body) {
      if (!rewrite(instruction, emitter)) body.push_back(std::move(instruction));
    }
    block.body = std::move(body);
  }
}

/// The same in every function.
template <typename Rewrite>
void RewriteInstructions(Builder& builder, Rewrite rewrite) {
  for (Function& function : builder.module().functions)
    RewriteInstructions(builder, function, std::ref(rewrite));
}

/// The first place in a block after its phis and variables.
std::vector<Instruction>::iterator AfterPrologue(Block& block);

}  // namespace shadercache::spirv
