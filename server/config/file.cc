#include "server/config/file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include <absl/strings/str_cat.h>
#include <toml++/toml.h>

#include "base/address.h"
#include "base/user_directories.h"

namespace shadercache {
namespace {

constexpr std::array kPathSettings = {"data",    "toolchain",     "access", "tls-cert",
                                      "tls-key", "tls-client-ca", "hide",   "compiler"};

std::string TextOf(const toml::node& value) {
  if (value.is_string()) return value.as_string()->get();
  if (value.is_integer()) return std::to_string(value.as_integer()->get());
  std::ostringstream text;
  text << toml::node_view(value);
  return text.str();
}

std::string Resolve(const std::string& folder, const std::filesystem::path& file) {
  if (folder == "~" || folder.starts_with("~/")) return HomeDirectory().string() + folder.substr(1);
  return folder.empty() ? "" : file.parent_path() / folder;
}

}  // namespace

absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path) {
  const auto place = [&](const toml::source_region& source) {
    return absl::StrCat(path, ":", source.begin.line);
  };
  toml::table table;
  try {
    table = toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(place(error.source()), ": ", error.what(), " (it must be TOML, in UTF-8)"));
  }
  std::vector<Setting> settings;
  for (const auto& [key, value] : table) {
    if (key == "target") continue;
    Setting& setting = settings.emplace_back(
        Setting{.name = std::string(key.str()), .place = place(key.source())});
    std::ranges::replace(setting.name, '_', '-');
    const auto refuse = [&](const char* complaint) {
      return absl::InvalidArgumentError(absl::StrCat(setting.place, ": ", setting.name, complaint));
    };
    if (std::ranges::count(settings, setting.name, &Setting::name) > 1)
      return refuse(" is set twice");
    if (value.is_array() && !IsList(setting.name)) return refuse(" takes one value, and no list");
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& element : *list) setting.values.push_back(TextOf(element));
    } else {
      setting.values.push_back(TextOf(value));
    }
    if (const auto socket = SocketPathOf(value.value_or(std::string()));
        socket && setting.name == "listen")
      setting.values = {"unix:" + Resolve(*socket, path)};
    if (std::ranges::count(kPathSettings, setting.name) == 0) continue;
    if (!value.is_string() && !value.is_array()) return refuse(" is a path, in quotes");
    for (std::string& each : setting.values) {
      if (setting.name != "toolchain" || each != "linked") each = Resolve(each, path);
    }
  }
  return settings;
}

}  // namespace shadercache
