// Does a run contradict any proof? Tries the pairs of a range of generated programs, about a
// hundred for each, and exits 1 if one does. FOLDER gains those pairs in unsound/, and the
// optimiser's results that are not proved in miscompiled/ and unproved/.
//   soundness FIRST_SEED PROGRAMS [FOLDER]

#include <map>

#include <absl/strings/str_format.h>

#include "test/soundness/generator.h"
#include "test/soundness/pairs.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

struct Counts {
  int pairs = 0;
  int different = 0;
  int proved = 0;
  int proved_and_run = 0;
  int wrongly_proved = 0;

  void Add(const Pair& pair) {
    ++pairs;
    different += pair.runs.difference ? 1 : 0;
    proved += pair.proved() ? 1 : 0;
    proved_and_run += pair.proved() && pair.runs.compared > 0 ? 1 : 0;
    wrongly_proved += pair.wrongly_proved() ? 1 : 0;
  }

  void Print(const char* name) const {
    absl::PrintF("%-14s %7d pairs %7d differ %7d proved %7d of those run %4d wrongly proved\n",
                 name, pairs, different, proved, proved_and_run, wrongly_proved);
  }
};

void Save(const Pair& pair, uint64_t seed, const fs::path& folder) {
  WriteFile(folder / "program.glsl", Generate(seed).source);
  WriteFile(folder / "reference.spvasm", Disassemble(Serialize(pair.reference)));
  WriteFile(folder / "candidate.spvasm", Disassemble(Serialize(pair.candidate)));
  WriteFile(folder / "about.txt",
            pair.description + "\n" + pair.runs.difference.value_or(pair.proof.reason) + "\n");
}

int Main(uint64_t first, uint64_t programs, const fs::path& folder) {
  PairMaker maker(prover::Prove);
  std::map<Pair::Origin, Counts> by_origin;
  Counts all;
  for (uint64_t seed = first; seed < first + programs; ++seed) {
    int number = 0;
    maker.ForEachPair(seed, [&](const Pair& pair) {
      const std::string name = absl::StrFormat("%d-%d", seed, number++);
      by_origin[pair.origin].Add(pair);
      all.Add(pair);
      if (pair.wrongly_proved())
        absl::PrintF("wrongly proved: %s: %s\n", pair.description, *pair.runs.difference);
      if (folder.empty()) return;
      if (pair.wrongly_proved()) Save(pair, seed, folder / "unsound" / name);
      if (pair.origin != Pair::kMutation && !pair.proved())
        Save(pair, seed, folder / (pair.runs.difference ? "miscompiled" : "unproved") / name);
    });
  }
  by_origin[Pair::kStockRecipe].Print("stock recipe");
  by_origin[Pair::kRandomPasses].Print("random passes");
  by_origin[Pair::kMutation].Print("mutants");
  all.Print("all");
  return all.wrongly_proved == 0 ? 0 : 1;
}

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: soundness FIRST_SEED PROGRAMS [FOLDER]");
  return shadercache::testing::Main(std::stoull(argv[1]), std::stoull(argv[2]),
                                    argc > 3 ? argv[3] : "");
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "%s\n", error.what());
  return 2;
}
