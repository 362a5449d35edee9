#include "compiler/pipeline/counterexample.h"

#include "base/status_macros.h"
#include "compiler/pipeline/candidate.h"
#include "compiler/pipeline/compile.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"

namespace shadercache {
namespace {

struct Search {
  v1::Check check;
  std::string result;
};

absl::StatusOr<Search> RunResultOf(const Passes& passes, Toolchain& toolchain, Verifier& verifier,
                                   const Reference& reference, const Options& options) {
  absl::StatusOr<Candidate> result = MakeCandidate(toolchain, reference, passes, options);
  if (absl::IsUnavailable(result.status())) return result.status();
  if (!result.ok()) {
    return Search{verifier.NotRun("the result could not be made again: " +
                                  ToProto(result.status()).message())};
  }
  ASSIGN_OR_RETURN(v1::Check check, verifier.Compare(toolchain, reference.module, result->module,
                                                     nullptr, internal::SUBJECT_UNPROVED));
  return Search{std::move(check), std::move(result->bytes)};
}

}  // namespace

absl::StatusOr<Passes> FailingPasses(Toolchain& toolchain, const Options& options,
                                     const internal::Compiled& compiled) {
  const internal::Entry& entry = compiled.entry();
  const auto& known =
      entry.fault().passes().empty() ? entry.report().passes() : entry.fault().passes();
  // The report lists the candidate's passes, which are fewer if it was salvaged.
  if (!entry.fault().passes().empty() || !entry.has_candidate())
    return Passes(known.begin(), known.end());
  ASSIGN_OR_RETURN(const Reference reference, StoredReference(compiled));
  return ChoosePasses(toolchain, reference, options);
}

absl::Status SeekCounterexample(Toolchain& toolchain, Verifier& verifier, const Options& options,
                                internal::Compiled& compiled) {
  ASSIGN_OR_RETURN(const Reference reference, StoredReference(compiled));
  ASSIGN_OR_RETURN(const Passes failing, FailingPasses(toolchain, options, compiled));
  ASSIGN_OR_RETURN(Search search, RunResultOf(failing, toolchain, verifier, reference, options));
  if (search.check.outcome() == v1::OUTCOME_DIFFERENT) {
    // Requests with verification off were served the whole recipe's result, so that is the one to
    // take back, unless a later pass has hidden the fault.
    ASSIGN_OR_RETURN(const Passes recipe, ChoosePasses(toolchain, reference, options));
    if (recipe != failing) {
      ASSIGN_OR_RETURN(Search whole, RunResultOf(recipe, toolchain, verifier, reference, options));
      if (whole.check.outcome() == v1::OUTCOME_DIFFERENT) search.result = std::move(whole.result);
    }
    internal::Fault& fault = *compiled.mutable_entry()->mutable_fault();
    fault.set_found_on_device(true);
    *fault.mutable_wrong() = DigestProtoOf(search.result);
    fault.set_reason("the optimised shader is different: " + search.check.reason());
  }
  search.check.set_kind(v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH);
  RecordCheck(std::move(search.check), compiled);
  return absl::OkStatus();
}

}  // namespace shadercache
