#include "server/access/access_file.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/rand.h>
#include <toml++/toml.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr char kTokenPrefix[] = "shc_";

absl::Status ErrorAt(const toml::source_region& source, const std::string& what) {
  return absl::InvalidArgumentError(
      absl::StrCat(source.path ? *source.path : "", ":", source.begin.line, ": ", what));
}

absl::Status UnknownKey(const toml::key& key, const char* known) {
  const bool is_token = key.str().starts_with(kTokenPrefix);
  return ErrorAt(key.source(), absl::StrCat("there is no key named ",
                                            is_token ? "as that token" : std::string(key.str()),
                                            "; there are ", known));
}

// A single string counts as a list of one. An empty list is refused: it could mean all or none.
absl::StatusOr<std::vector<std::string>> ParseNames(const toml::node& node,
                                                    const std::string& key) {
  std::vector<std::string> texts;
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& each : *list) texts.push_back(each.value_or(std::string()));
  } else {
    texts.push_back(node.value_or(std::string()));
  }
  const auto is_valid = [](const std::string& text) {
    return !text.empty() && text.size() <= kMaxNameBytes;
  };
  if (!texts.empty() && std::ranges::all_of(texts, is_valid)) return texts;
  return ErrorAt(node.source(), key + " must list at least one name, each in quotes");
}

absl::StatusOr<Grant> ParseGrant(const toml::table& table, bool is_token) {
  for (const auto& [key, value] : table) {
    if (key != "name" && key != "roles" && key != "projects" && (key != "sha256" || !is_token))
      return UnknownKey(key,
                        is_token ? "name, sha256, roles and projects" : "name, roles and projects");
  }
  Grant grant{table["name"].value_or(std::string())};
  if (grant.name.empty()) return ErrorAt(table.source(), "this needs a name, in quotes");
  if (!table.contains("roles")) return ErrorAt(table.source(), "this needs roles");
  ASSIGN_OR_RETURN(const std::vector<std::string> roles, ParseNames(*table.get("roles"), "roles"));
  for (const std::string& role : roles) {
    const size_t number = std::ranges::find(kRoleNames, role) - kRoleNames.begin();
    if (number == kRoleNames.size())
      return ErrorAt(table.get("roles")->source(), "roles are read, compile, publish and admin");
    grant.roles.set(number);
  }
  if (const toml::node* projects = table.get("projects")) {
    ASSIGN_OR_RETURN(grant.projects, ParseNames(*projects, "projects"));
  }
  return grant;
}

absl::Status AddEntry(const toml::table& table, bool is_token, AccessList& list) {
  ASSIGN_OR_RETURN(Grant read, ParseGrant(table, is_token));
  const auto grant = std::make_shared<const Grant>(std::move(read));
  const std::optional<Digest> hash = Digest::FromHex(table["sha256"].value_or(std::string()));
  if (is_token && !hash)
    return ErrorAt(table.source(), "this needs a sha256: the 64 hex digits of its token's hash");
  const bool is_new = is_token ? list.tokens.emplace(*hash, grant).second
                               : list.certificates.emplace(grant->name, grant).second;
  return is_new ? absl::OkStatus() : ErrorAt(table.source(), "this one is listed twice");
}

std::string TomlEntryFor(const Grant& grant, const std::string& token) {
  toml::array roles;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    if (grant.roles[role]) roles.push_back(kRoleNames[role]);
  }
  toml::table table{{"name", grant.name}, {"roles", roles}, {"sha256", Digest::Of(token).hex()}};
  toml::array projects;
  for (const std::string& project : grant.projects) projects.push_back(project);
  if (!projects.empty()) table.insert("projects", projects);
  std::ostringstream text;
  text << "\n[[token]]\n"
       << toml::toml_formatter(table, toml::format_flags::allow_unicode_strings) << '\n';
  return std::move(text).str();
}

}  // namespace

absl::StatusOr<AccessList> ParseAccessFile(const std::string& text, const std::string& path) {
  toml::table file;
  try {
    file = toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    const bool repeats_token = error.description().find(kTokenPrefix) != std::string_view::npos;
    return ErrorAt(error.source(),
                   absl::StrCat(repeats_token ? "a token is out of place" : error.what(),
                                " (it must be TOML, in UTF-8)"));
  }
  AccessList list;
  for (const auto& [key, value] : file) {
    if (key != "token" && key != "certificate")
      return UnknownKey(key, "[[token]] and [[certificate]]");
    if (!value.is_array_of_tables())
      return ErrorAt(key.source(),
                     absl::StrCat("each must start with [[", std::string(key.str()), "]]"));
    for (const toml::node& each : *value.as_array())
      RETURN_IF_ERROR(AddEntry(*each.as_table(), key == "token", list));
  }
  return list;
}

absl::Status CheckAccessFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
  return ParseAccessFile(text, path).status();
}

absl::StatusOr<std::string> IssueToken(const std::string& path, const Grant& grant) {
  std::array<unsigned char, 32> bits{};
  if (RAND_bytes(bits.data(), bits.size()) != 1) return absl::InternalError("RAND_bytes failed");
  std::string token = kTokenPrefix + absl::BytesToHexString(
                                         {reinterpret_cast<const char*>(bits.data()), bits.size()});
  const std::string entry = TomlEntryFor(grant, token);
  RETURN_IF_ERROR(ParseAccessFile(ReadWholeFile(path).value_or("") + entry, path).status());
  if (!(std::ofstream(path, std::ios::app) << entry << std::flush))
    return absl::UnavailableError(absl::StrCat("cannot write ", path, ": ", std::strerror(errno)));
  return token;
}

}  // namespace shadercache
