#include "client/cli/prewarm/manifest.h"

#include <absl/strings/str_join.h>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

absl::StatusOr<std::vector<cli::ManifestEntry>> Parse(const std::string& text) {
  return cli::ParseManifest(
      text, "art", {.options = {.front_end = {.defines = {"BASE=1"}}}, .source = {{"first"}}});
}

std::vector<std::string> Expand(const cli::Permutations& permutations) {
  std::vector<std::string> all;
  const absl::Status status = permutations.ForEach([&](const std::vector<std::string>& defines) {
    all.push_back(absl::StrJoin(defines, " "));
    return absl::OkStatus();
  });
  EXPECT_THAT(status, IsOk());
  return all;
}

TEST(ManifestTest, OptionsAddUpFromTheCommandToTheEntry) {
  const auto entries = Parse(
                           "\xEF\xBB\xBF"
                           R"({ // As an editor on Windows saves it.
    "options": "-Os -I inc\\common", "defines": {"PC": true},
    "shaders": ["sky.spv", {"path": ["fx\\a.hlsl", "/b.hlsl"], "options": ["-O0", "-fentry-point=PS"],
                            "defines": {"PC": 2}}]})")
                           .value();
  EXPECT_THAT(entries.at(0).paths, ElementsAre("art/sky.spv"));
  EXPECT_EQ(Encode(*Canonical(entries[0].settings->options)),
            "level=size\ndefine=BASE=1\ndefine=PC=1\n");
  EXPECT_THAT(Expand(entries[0].permutations), ElementsAre(""));
  EXPECT_THAT(entries.at(1).paths, ElementsAre("art/fx/a.hlsl", "/b.hlsl"));
  EXPECT_EQ(Encode(*Canonical(entries[1].settings->options)),
            "level=none\ndefine=BASE=1\ndefine=PC=2\nentry-point=PS\n");
  EXPECT_THAT(entries[1].settings->source.include_folders, ElementsAre("first", "art/inc/common"));
}

TEST(ManifestTest, PermutationsAreEveryCombinationThatIsNotExcluded) {
  const auto entries = Parse(R"({"shaders": [{"path": "a.frag",
    "permutations": {"FOG": [null, ""], "TAPS": [4, 8, "16"]},
    "exclude": [{"FOG": "", "TAPS": [8, 16]}]}]})")
                           .value();
  EXPECT_THAT(Expand(entries.at(0).permutations),
              ElementsAre("TAPS=4", "FOG= TAPS=4", "TAPS=8", "TAPS=16"));
}

TEST(ManifestTest, AMistakeIsRefusedWithItsPlace) {
  const auto in_entry = [](const std::string& fields) {
    return R"({"shaders": ["a", {"path": "b", )" + fields + "}]}";
  };
  std::string many = R"("permutations": {"A": 1)";
  for (int i = 0; i < 64; ++i) many += ", \"M" + std::to_string(i) + "\": [0, 1]";
  const std::pair<std::string, const char*> cases[] = {
      {"{\n\"shaders\": [\"a\",]}", "line 2"},
      {"[]", "it must be an object"},
      {"{}", "it needs a list of \"shaders\""},
      {std::string(100'000, '['), "nested too deeply"},
      {in_entry(R"("path": "c")"), "\"path\" is given twice"},
      {in_entry(R"("permutation": {})"), "shaders[1]: \"permutation\" is none of"},
      {in_entry(R"("options": ["--fast"])"), "shaders[1].options: "},
      {in_entry(R"("defines": {"A": [1, 2]})"), "belongs in permutations"},
      {in_entry(R"("permutations": {"A": []})"), "shaders[1].permutations.A: it has no values"},
      {in_entry(R"("permutations": {"A B": 1})"), "is not NAME"},
      {in_entry(R"("permutations": {"A": 1}, "exclude": {"A": 2})"), "that value of A"},
      {in_entry(many + "}"), "over 10,000,000"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(Parse(text), FailsWith(absl::StatusCode::kInvalidArgument, message)) << text;
}

}  // namespace
}  // namespace shadercache::testing
