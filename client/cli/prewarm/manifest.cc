#include "client/cli/prewarm/manifest.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "base/status_macros.h"
#include "client/cli/glslc_flags.h"
#include "client/cli/key_options.h"
#include "client/source/text_file.h"
#include "proto/command/compilers.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Values = std::map<std::string, std::vector<Permutations::Value>>;

constexpr int kMaxDepth = 8;
constexpr uint64_t kMaxPermutations = 10'000'000;

absl::Status Bad(const std::string& place, const std::string& what) {
  return absl::InvalidArgumentError(place.empty() ? what : absl::StrCat(place, ": ", what));
}

absl::StatusOr<Json> ParseStrictly(const std::string& text) {
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) throw std::invalid_argument("it is nested too deeply for a manifest");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    // Otherwise the later value would silently replace the earlier one.
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second)
      throw std::invalid_argument(parsed.dump() + " is given twice");
    // With a callback, each object that is kept costs a search of its list. So this pass keeps
    // none.
    return event != Json::parse_event_t::object_end && event != Json::parse_event_t::value;
  };
  try {
    std::ignore = Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string what = error.what();
    return Bad("", what.substr(what.find(' ') + 1));
  } catch (const std::invalid_argument& error) {
    return Bad("", error.what());
  }
}

absl::Status CheckKeys(const Json& object, const std::string& place,
                       const std::vector<std::string>& known) {
  if (!object.is_object()) return Bad(place, "it must be an object");
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(known, key) == 0)
      return Bad(place, absl::StrCat("\"", key, "\" is none of ", absl::StrJoin(known, ", ")));
  }
  return absl::OkStatus();
}

// A single value may stand for a list of one.
Json ListOf(const Json& json) { return json.is_array() ? json : Json::array({json}); }

absl::StatusOr<std::vector<std::string>> ReadTexts(const Json& json, const std::string& place) {
  std::vector<std::string> texts;
  for (const Json& each : ListOf(json)) {
    if (!each.is_string() || each.get_ref<const std::string&>().empty())
      return Bad(place, "it must be a text, or a list of texts");
    texts.push_back(each);
  }
  return texts;
}

fs::path PathFrom(const fs::path& folder, std::string text) {
  std::ranges::replace(text, '\\', '/');
  return folder / text;
}

absl::StatusOr<Values> ReadValues(const Json& object, const std::string& place) {
  if (!object.is_object()) return Bad(place, "it must be an object, by the macros' names");
  Values values;
  for (const auto& [name, list] : object.items()) {
    for (const Json& each : ListOf(list)) {
      if (each.is_structured())
        return Bad(absl::StrCat(place, ".", name),
                   "a value is a text, a number, true, false or null");
      const std::string text = each.is_string()    ? each.get<std::string>()
                               : each.is_boolean() ? (each == true ? "1" : "0")
                                                   : each.dump();
      const auto checked = Canonical(FrontEndOptions{.defines = {absl::StrCat(name, "=", text)}});
      if (!checked.ok()) return Bad(place, std::string(checked.status().message()));
      values[name].push_back(each.is_null() ? std::nullopt : std::optional(text));
    }
    if (!values.contains(name)) return Bad(absl::StrCat(place, ".", name), "it has no values");
  }
  return values;
}

absl::StatusOr<Permutations> ReadPermutations(const Json& entry, const std::string& place) {
  Permutations permutations;
  ASSIGN_OR_RETURN(permutations.values, ReadValues(entry.value("permutations", Json::object()),
                                                   place + ".permutations"));
  uint64_t count = 1;
  for (const auto& [name, values] : permutations.values) {
    count *= values.size();
    if (count > kMaxPermutations) return Bad(place, "it has over 10,000,000 permutations");
  }
  for (const Json& each : ListOf(entry.value("exclude", Json::array()))) {
    ASSIGN_OR_RETURN(Values excluded, ReadValues(each, place + ".exclude"));
    if (excluded.empty()) return Bad(place + ".exclude", "an empty object would exclude all");
    for (const auto& [name, values] : excluded) {
      const auto known = permutations.values.find(name);
      const auto is_known = [&](const auto& value) {
        return std::ranges::count(known->second, value) > 0;
      };
      if (known == permutations.values.end() || !std::ranges::all_of(values, is_known))
        return Bad(place + ".exclude", "no permutation has that value of " + name);
    }
    permutations.excluded.push_back(std::move(excluded));
  }
  return permutations;
}

// Lists of macros and folders add up, where CLI11 would replace them.
absl::Status ApplyFlags(std::vector<std::string> words, const fs::path& folder,
                        ShaderSettings& settings) {
  const std::vector<std::string> defines = std::exchange(settings.options.front_end.defines, {});
  const std::vector<std::string> folders = std::exchange(settings.source.include_folders, {});
  CLI::App flags;
  flags.allow_windows_style_options(false)->set_help_flag();
  AddKeyOptions(flags, settings.options, settings.source);
  try {
    words = RespellGlslcFlags(std::move(words));
    flags.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  auto& all_defines = settings.options.front_end.defines;
  all_defines.insert(all_defines.begin(), defines.begin(), defines.end());
  auto& all_folders = settings.source.include_folders;
  for (std::string& each : all_folders) each = PathFrom(folder, each).string();
  all_folders.insert(all_folders.begin(), folders.begin(), folders.end());
  return Canonical(settings.options).status();
}

// A list of words, or one text with spaces between them.
absl::StatusOr<std::vector<std::string>> ReadWords(const Json& object, const std::string& lead,
                                                   const char* key) {
  const Json words = object.value(key, Json::array());
  ASSIGN_OR_RETURN(std::vector<std::string> texts, ReadTexts(words, lead + key));
  if (words.is_string()) texts = absl::StrSplit(words.get<std::string>(), ' ', absl::SkipEmpty());
  return texts;
}

// Arguments add to those from further out, unless those were for another compiler.
absl::Status ReadCompiler(const Json& object, const std::string& lead, const fs::path& folder,
                          SourceSettings& source) {
  if (const Json named = object.value("compiler", Json()); !named.is_null()) {
    if (!named.is_string()) return Bad(lead + "compiler", "it must be a text");
    const std::string name = named;
    const bool is_path = name.find_first_of("/\\") != std::string::npos;
    const std::string compiler = is_path ? PathFrom(folder, name).string() : name;
    if (!command::CompilerOfProgram(compiler))
      return Bad(lead + "compiler", "it is none of dxc, slangc, glslc and glslangValidator");
    if (std::exchange(source.compiler, compiler) != compiler) source.compiler_arguments.clear();
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> words, ReadWords(object, lead, "arguments"));
  if (!words.empty() && source.compiler.empty())
    return Bad(lead + "arguments", "they are for a \"compiler\", and none is named");
  source.compiler_arguments.insert(source.compiler_arguments.end(), words.begin(), words.end());
  source.working_folder = folder;
  return absl::OkStatus();
}

absl::StatusOr<ShaderSettings> ReadShaderSettings(const Json& object, const std::string& place,
                                                  const fs::path& folder, ShaderSettings settings) {
  const std::string lead = place.empty() ? "" : place + ".";
  ASSIGN_OR_RETURN(std::vector<std::string> words, ReadWords(object, lead, "options"));
  ASSIGN_OR_RETURN(const Values defines,
                   ReadValues(object.value("defines", Json::object()), lead + "defines"));
  for (const auto& [name, values] : defines) {
    if (values.size() > 1)
      return Bad(absl::StrCat(lead, "defines.", name), "a list belongs in permutations");
    if (values[0]) words.insert(words.end(), {"-D", name + "=" + *values[0]});
  }
  const absl::Status applied = ApplyFlags(std::move(words), folder, settings);
  if (!applied.ok()) return Bad(lead + "options", std::string(applied.message()));
  RETURN_IF_ERROR(ReadCompiler(object, lead, folder, settings.source));
  settings.source.names_are_paths = settings.options.front_end.Has(SourceFlag::kDebugInfo);
  return settings;
}

}  // namespace

absl::Status Permutations::ForEach(const Visit& visit) const {
  std::map<std::string, size_t> chosen;
  const auto is_chosen = [&](const auto& named) {
    return std::ranges::count(named.second, values.at(named.first)[chosen[named.first]]) > 0;
  };
  for (bool more = true; more;) {
    if (std::ranges::none_of(
            excluded, [&](const auto& all) { return std::ranges::all_of(all, is_chosen); })) {
      std::vector<std::string> defines;
      for (const auto& [name, list] : values) {
        if (const Value& value = list[chosen[name]]) defines.push_back(name + "=" + *value);
      }
      RETURN_IF_ERROR(visit(defines));
    }
    // Advances the first macro, and carries into the next when it wraps round.
    more = std::ranges::any_of(values, [&](const auto& named) {
      size_t& index = chosen[named.first];
      index = (index + 1) % named.second.size();
      return index != 0;
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ManifestEntry>> ParseManifest(std::string bytes, const fs::path& folder,
                                                         const ShaderSettings& base) {
  const absl::StatusOr<std::string> text = source::PlainText(std::move(bytes));
  if (!text.ok()) return Bad("", "it is not text; save it as UTF-8");
  ASSIGN_OR_RETURN(const Json manifest, ParseStrictly(*text));
  RETURN_IF_ERROR(
      CheckKeys(manifest, "", {"shaders", "options", "defines", "compiler", "arguments"}));
  const auto shaders = manifest.find("shaders");
  if (shaders == manifest.end() || !shaders->is_array() || shaders->empty())
    return Bad("", "it needs a list of \"shaders\"");
  ASSIGN_OR_RETURN(const ShaderSettings common, ReadShaderSettings(manifest, "", folder, base));

  // Thousands of entries may share a few distinct settings.
  std::map<std::string, std::shared_ptr<const ShaderSettings>> distinct_settings;
  std::vector<ManifestEntry> entries;
  for (const Json& given : *shaders) {
    const std::string place = absl::StrCat("shaders[", entries.size(), "]");
    const Json shader = given.is_string() ? Json{{"path", given}} : given;
    RETURN_IF_ERROR(CheckKeys(
        shader, place,
        {"path", "options", "defines", "permutations", "exclude", "compiler", "arguments"}));
    ManifestEntry& entry = entries.emplace_back();
    ASSIGN_OR_RETURN(const auto paths, ReadTexts(shader.value("path", Json()), place + ".path"));
    for (const std::string& path : paths) entry.paths.push_back(PathFrom(folder, path));
    auto& settings =
        distinct_settings[Json::array(
                              {shader.value("options", Json()), shader.value("defines", Json()),
                               shader.value("compiler", Json()), shader.value("arguments", Json())})
                              .dump()];
    if (settings == nullptr) {
      ASSIGN_OR_RETURN(ShaderSettings own, ReadShaderSettings(shader, place, folder, common));
      settings = std::make_shared<const ShaderSettings>(std::move(own));
    }
    entry.settings = settings;
    ASSIGN_OR_RETURN(entry.permutations, ReadPermutations(shader, place));
  }
  return entries;
}

}  // namespace shadercache::cli
