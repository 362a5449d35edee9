#include "compiler/source/hlsl/outline.h"

#include <regex>
#include <utility>

#include <absl/strings/str_cat.h>

namespace shadercache::source::hlsl {
namespace {

constexpr int kMaxNesting = 64;

}  // namespace

bool IsResource(std::string_view type) {
  static const std::regex resource(
      "(RW|Append|Consume)?(Texture(1D|2D|3D|Cube)(MS)?(Array)?|"
      "(Structured|ByteAddress|Constant|Texture)?Buffer)|Sampler(Comparison)?State|"
      "SubpassInput(MS)?|sampler(1D|2D|3D|CUBE)?");
  return std::regex_match(type.begin(), type.end(), resource);
}

Outline::Outline(const Tokens& tokens) : tokens_(tokens) { ReadScope({0, tokens.size()}, {}, 0); }

void Outline::ReadScope(Range scope, std::optional<size_t> parent, int depth) {
  if (depth > kMaxNesting) return;
  for (size_t at = scope.begin; at < scope.end;) {
    if (tokens_[at].starts_with('#')) {
      packs_rows_ = tokens_[at++].ends_with("(row_major)");
    } else if (tokens_[at] == "namespace") {
      const std::string outer = std::exchange(scope_, scope_ + std::string(tokens_[at + 1]) + "::");
      ReadScope({at + 3, tokens_.Partner(at + 2)}, parent, depth + 1);
      scope_ = outer;
      at = std::max(at, tokens_.Partner(at + 2)) + 1;
    } else {
      at = std::max(at + 1, ReadDeclaration(at, parent, depth));
    }
  }
}

size_t Outline::ReadDeclaration(size_t at, std::optional<size_t> parent, int depth) {
  Declaration declaration{.scope = scope_, .attributes = {at, at}, .parent = parent};
  while (tokens_[at] == "[") at = tokens_.Partner(at) + 1;
  declaration.attributes.end = at;
  size_t name_at = SkipSpecifiers(at, declaration.type);
  const Range head{at, name_at + 1};
  const size_t keyword = tokens_.Find(head, {"struct", "class", "cbuffer", "tbuffer"});
  declaration.specifiers = {at, name_at};
  if (keyword < head.end && tokens_[tokens_.Until(keyword, {"{", ";", "=", "}"})] == "{" &&
      tokens_.Is(name_at + 1, {"{", ":"})) {
    const size_t index = all_.size();
    name_at = ReadBraces(declaration, keyword, depth);
    if (all_[index].kind == Declaration::kBuffer) return name_at;
    declaration.type = all_[index].name;
    declaration.specifiers.end = name_at;
  }
  declaration.is_row_major = packs_rows_;
  if (const Declaration* alias = Find(Declaration::kTypedef, declaration.type)) {
    if (tokens_.Holds(alias->specifiers, {"row_major", "column_major"}))
      declaration.is_row_major = alias->is_row_major;
    declaration.type = alias->type;
  }
  if (tokens_.Holds(head, {"row_major", "column_major"}))
    declaration.is_row_major = tokens_.Holds(head, {"row_major"});
  if (tokens_.Holds(head, {"typedef"})) declaration.kind = Declaration::kTypedef;
  return ReadDeclarators(std::move(declaration), name_at);
}

// Gives the place of the last word, which is the name.
size_t Outline::SkipSpecifiers(size_t at, std::string& type) const {
  size_t name_at = at;
  for (; tokens_.IsIdentifier(at) || tokens_[at] == "::"; ++at) {
    if (tokens_[at] == "::") continue;
    if (at != name_at) type = tokens_[name_at];
    name_at = at;
    if (tokens_[at] == "layout" && tokens_[at + 1] == "(") at = tokens_.Partner(at + 1);
    for (int open = 0; (open > 0 || tokens_[at + 1] == "<") && at < tokens_.size();) {
      const std::string_view text = tokens_[++at];
      open += text == "<" ? 1 : text == ">" ? -1 : text == ">>" ? -2 : 0;
    }
  }
  return name_at;
}

size_t Outline::ReadBraces(Declaration declaration, size_t keyword, int depth) {
  const size_t brace = tokens_.Until(keyword, {"{"});
  const bool is_named = tokens_.IsIdentifier(keyword + 1);
  declaration.kind =
      tokens_[keyword].ends_with("buffer") ? Declaration::kBuffer : Declaration::kStruct;
  declaration.name_at = is_named ? keyword + 1 : keyword;
  declaration.name = is_named ? std::string(tokens_[keyword + 1]) : absl::StrCat(keyword);
  declaration.suffix = {declaration.name_at + 1, brace};
  declaration.body = {brace + 1, tokens_.Partner(brace)};
  Add(declaration);
  ReadScope(declaration.body, all_.size() - 1, depth + 1);
  return tokens_.Partner(brace) + 1;
}

size_t Outline::ReadDeclarators(Declaration declaration, size_t name_at) {
  while (tokens_.IsIdentifier(name_at)) {
    if (tokens_[name_at + 1] == "(") declaration.kind = Declaration::kFunction;
    size_t end = tokens_.Until(name_at, {"{", "=", ",", ";"});
    declaration.name = tokens_[name_at];
    declaration.name_at = name_at;
    declaration.suffix = {name_at + 1, end};
    declaration.body = {};
    if (tokens_[end] == "{") {
      declaration.body = {end + 1, tokens_.Partner(end)};
      end = tokens_.Partner(end) + 1;
    } else if (tokens_[end] == "=") {
      declaration.body = {end + 1, tokens_.Until(end, {",", ";"})};
      end = declaration.body.end;
    }
    Add(declaration);
    if (tokens_[end] != ",") return end;
    name_at = end + 1;
  }
  return name_at;
}

void Outline::Add(const Declaration& declaration) {
  if (declaration.kind == Declaration::kVariable && declaration.parent &&
      HoldsResource(declaration.type))
    resource_holders_.insert(all_[*declaration.parent].name);
  by_name_.emplace(declaration.name, all_.size());
  all_.push_back(declaration);
}

const Declaration* Outline::Find(Declaration::Kind kind, std::string_view name) const {
  for (auto [each, end] = by_name_.equal_range(name); each != end; ++each) {
    if (all_[each->second].kind == kind) return &all_[each->second];
  }
  return nullptr;
}

std::optional<Range> Outline::Attribute(const Declaration& declaration,
                                        std::string_view name) const {
  for (size_t at = declaration.attributes.begin; at < declaration.attributes.end; ++at) {
    if (!tokens_.Is(at, {"[", ","})) continue;
    const size_t end = tokens_.Until(at + 1, {"(", ",", "["});
    if (tokens_.Text({at + 1, end}) != name) continue;
    return tokens_[end] == "(" ? Range{end + 1, tokens_.Partner(end)} : Range{end, end};
  }
  return std::nullopt;
}

bool Outline::IsExternal(const Declaration& declaration) const {
  return declaration.kind == Declaration::kVariable && !declaration.parent &&
         !tokens_.Holds(declaration.specifiers, {"static", "groupshared", "string"}) &&
         !Attribute(declaration, "vk::constant_id");
}

bool Outline::IsWritable(std::string_view name, const Declaration& function) const {
  const auto [first, end] = by_name_.equal_range(name);
  return std::any_of(first, end, [&](const auto& each) {
    const Declaration& found = all_[each.second];
    if (found.kind != Declaration::kVariable) return false;
    if (found.parent) return function.parent || found.type.starts_with("RW");
    if (IsExternal(found))
      return found.type.starts_with("RW") || resource_holders_.contains(found.type);
    return !tokens_.Holds(found.specifiers, {"const"});
  });
}

bool Outline::HoldsResource(const std::string& type) const {
  return IsResource(type) || resource_holders_.contains(type);
}

std::vector<const Declaration*> Outline::Reachable(std::set<std::string_view> names) const {
  std::vector<std::string_view> unread(names.begin(), names.end());
  const auto follow = [&](Range range) {
    for (size_t at = range.begin; at < range.end; ++at) {
      std::string_view name = tokens_[at + 1] == "(" ? tokens_[at] : "";
      if (tokens_.Is(at - 2, {"patchconstantfunc"}) && tokens_[at].size() > 2)
        name = tokens_[at].substr(1, tokens_[at].size() - 2);
      if (names.insert(name).second) unread.push_back(name);
    }
  };
  for (const Declaration& each : all_) {
    if (each.kind == Declaration::kVariable) follow(each.body);
  }
  std::vector<const Declaration*> functions;
  while (!unread.empty()) {
    auto [each, end] = by_name_.equal_range(unread.back());
    for (unread.pop_back(); each != end; ++each) {
      const Declaration& function = all_[each->second];
      if (function.kind != Declaration::kFunction) continue;
      functions.push_back(&function);
      follow(function.attributes);
      follow(function.body);
    }
  }
  return functions;
}

}  // namespace shadercache::source::hlsl
