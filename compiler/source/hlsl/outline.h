#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/source/hlsl/tokens.h"

namespace shadercache::source::hlsl {

/// What glslang calls the buffer of the globals that are neither static nor resources.
inline constexpr char kGlobalsName[] = "$Global";

/// Something that is declared outside functions.
struct Declaration {
  enum Kind { kVariable, kFunction, kStruct, kBuffer, kTypedef };

  Kind kind = kVariable;
  /// A structure that has none gets one that no identifier can be.
  std::string name;
  /// The namespaces around it, as "a::b::".
  std::string scope;
  size_t name_at = 0;
  Range attributes;
  /// The qualifiers and the type.
  Range specifiers;
  /// What follows the name: parameters, array sizes, a semantic, a register.
  Range suffix;
  /// What is within its braces, or its initializer.
  Range body;
  /// Of a variable or a function: the type, without template arguments or typedefs.
  std::string type;
  /// The structure, cbuffer or tbuffer that holds it, by its place in the outline.
  std::optional<size_t> parent;
  /// Whether it would be row_major, by its own word, its typedef's or a #pragma pack_matrix.
  bool is_row_major = false;
};

/// The declarations of a shader, in order. It is read without knowing types or checking syntax,
/// which glslang does afterwards, and is safe on any tokens.
class Outline {
 public:
  /// `tokens` must outlive it.
  explicit Outline(const Tokens& tokens);

  const std::vector<Declaration>& all() const { return all_; }
  /// The first of that kind and name, or null.
  const Declaration* Find(Declaration::Kind kind, std::string_view name) const;
  /// The arguments of an attribute such as "vk::binding", if the declaration has it.
  std::optional<Range> Attribute(const Declaration& declaration, std::string_view name) const;
  /// Whether it is a variable outside any structure or buffer that the application must supply.
  bool IsExternal(const Declaration& declaration) const;
  /// Whether a function could change a global of that name, or a member of its own structure.
  bool IsWritable(std::string_view name, const Declaration& function) const;
  /// Whether a type is a texture, sampler or buffer, or a structure that holds one.
  bool HoldsResource(const std::string& type) const;
  /// The functions that those of the given names may call, going by names alone, and themselves.
  std::vector<const Declaration*> Reachable(std::set<std::string_view> names) const;

 private:
  void ReadScope(Range scope, std::optional<size_t> parent, int depth);
  size_t ReadDeclaration(size_t at, std::optional<size_t> parent, int depth);
  size_t ReadBraces(Declaration declaration, size_t keyword, int depth);
  size_t ReadDeclarators(Declaration declaration, size_t name_at);
  size_t SkipSpecifiers(size_t at, std::string& type) const;
  void Add(const Declaration& declaration);

  const Tokens& tokens_;
  std::vector<Declaration> all_;
  std::multimap<std::string, size_t, std::less<>> by_name_;
  std::set<std::string> resource_holders_;
  std::string scope_;
  bool packs_rows_ = false;
};

/// Whether a type of HLSL's own is a texture, a sampler or a buffer.
bool IsResource(std::string_view type);

}  // namespace shadercache::source::hlsl
