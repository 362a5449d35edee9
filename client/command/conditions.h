#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shadercache::command {

/// What can be known of a preprocessor's condition without the compiler's own macros.
enum class Truth { kFalse, kUnknown, kTrue };

inline Truth Not(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }
inline Truth And(Truth a, Truth b) { return std::min(a, b); }
inline Truth Or(Truth a, Truth b) { return std::max(a, b); }

/// Splits a directive's text into names, numbers, quoted strings and operators.
std::vector<std::string> TokensOf(std::string_view text);

/// The macros at one place in a source. A name that a compiler may define itself, such as
/// __spirv__ or GL_EXT_ray_query, is unknown until the source says otherwise.
class Macros {
 public:
  /// `body` is empty for one that takes parameters, or whose text is not known.
  void Define(const std::string& name, std::optional<std::string> body);
  void Undefine(const std::string& name);
  /// For one that is defined or undefined under an unknown condition.
  void Forget(const std::string& name);

  Truth IsDefined(const std::string& name) const;
  /// Whether the source has said anything about it.
  bool IsMentioned(const std::string& name) const { return macros_.contains(name); }
  /// Of the expression of an #if.
  Truth Evaluate(std::string_view expression) const;
  /// What the macro stands for in the end. Empty if that is not known.
  std::optional<std::string> TextOf(std::string name) const;

  /// Rises whenever a macro changes.
  size_t changes() const { return changes_; }

 private:
  struct Macro {
    Truth is_defined = Truth::kUnknown;
    std::optional<std::string> body;

    friend bool operator==(const Macro&, const Macro&) = default;
  };

  void Set(const std::string& name, Macro macro);
  bool Expand(std::string_view text, int depth, std::vector<std::string>& expanded) const;

  std::map<std::string, Macro> macros_;
  size_t changes_ = 0;
};

}  // namespace shadercache::command
