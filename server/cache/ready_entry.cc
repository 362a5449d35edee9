#include "server/cache/ready_entry.h"

#include "server/cache/evidence.h"

namespace shadercache {
namespace {

ReadyEntry::Parts Encode(const Digest& key, const internal::Entry& entry, bool of_reference,
                         const std::string& module) {
  const internal::Variant& variant = of_reference ? entry.reference() : entry.candidate();
  v1::Shader shader;
  shader.set_key(key.bytes());
  *shader.mutable_artifact()->mutable_digest() = variant.digest();
  if (!IsLarge(variant)) shader.mutable_artifact()->set_data(module);
  shader.set_culprit(entry.fault().culprit());
  shader.set_input_can_stand_in(entry.input_can_stand_in());
  const v1::Report& report = entry.report();
  shader.set_legalized(report.legalized());
  shader.set_unchanged(report.unchanged() && entry.input_can_stand_in());
  *shader.mutable_warnings() = report.warnings();
  for (const v1::Check& check : report.checks()) {
    if (check.outcome() != v1::OUTCOME_VERIFIED || check.blocks() == 0) continue;
    shader.set_blocks(check.blocks());
    shader.set_blocks_covered(check.blocks_covered());
  }
  v1::Evidence& evidence = *shader.mutable_evidence() = EvidenceOf(entry, of_reference);
  const bool awaits_smoke_test = evidence.smoke_test() == v1::SMOKE_TEST_PENDING;
  if (awaits_smoke_test) evidence.clear_smoke_test();
  v1::Shader reflected;
  *reflected.mutable_reflection() =
      (variant.has_reflection() ? variant : entry.reference()).reflection();
  return {shader.SerializeAsString(), reflected.SerializeAsString(), awaits_smoke_test};
}

}  // namespace

Cost CostOf(const internal::Entry& entry) {
  const v1::Report& report = entry.report();
  Cost cost{entry.input().size_bytes(), report.compile_micros() + report.proof().micros()};
  if (const v1::Check* smoke_test = LatestCheck(entry, v1::CHECK_KIND_SMOKE_TEST))
    cost.micros += smoke_test->micros();
  return cost;
}

ReadyEntry::ReadyEntry(const Digest& key, const internal::Compiled& compiled, bool with_reference)
    : key_(key),
      has_large_module_(IsLarge(compiled.entry().reference()) ||
                        IsLarge(compiled.entry().candidate())),
      cost_(CostOf(compiled.entry())),
      entry_(compiled.entry()) {
  if (with_reference) reference_ = Encode(key, entry_, /*of_reference=*/true, compiled.reference());
  if (entry_.has_candidate())
    candidate_ = Encode(key, entry_, /*of_reference=*/false, compiled.candidate());
  // Parsed, they take several times the room, and nothing reads them again.
  if (entry_.has_reference()) entry_.mutable_reference()->clear_reflection();
  if (entry_.has_candidate()) entry_.mutable_candidate()->clear_reflection();
}

size_t ReadyEntry::Footprint() const {
  // A parsed message takes several times its encoded size.
  return 1024 + 6 * entry_.ByteSizeLong() + reference_.shader.size() +
         reference_.reflection.size() + candidate_.shader.size() + candidate_.reflection.size();
}

}  // namespace shadercache
