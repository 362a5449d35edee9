#include "server/cache/ready_entry.h"

#include "proto/identity/checksum.h"
#include "server/cache/evidence.h"
#include "server/cache/verdict.h"
#include "storage/compression.h"
#include "storage/pack/transcoding.h"

namespace shadercache {
namespace {

void SetBlob(const internal::Variant& variant, const std::string& bytes, v1::Blob& blob) {
  *blob.mutable_digest() = variant.digest();
  if (IsLarge(variant)) return;
  blob.set_data(bytes);
  blob.set_xxh3(Xxh3(bytes));
}

ReadyEntry::ModuleParts EncodeModule(const internal::Entry& entry, bool of_reference,
                                     const std::string& module) {
  const internal::Variant& variant = of_reference ? entry.reference() : entry.candidate();
  v1::Shader shader;
  SetBlob(variant, module, *shader.mutable_artifact());
  shader.set_culprit(entry.fault().culprit());
  const v1::Report& report = entry.report();
  shader.set_legalized(report.legalized());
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

std::string EncodeOwnFields(const Digest& key, const internal::Compiled& compiled) {
  const internal::Entry& entry = compiled.entry();
  v1::Shader shader;
  if (entry.has_outputs()) SetBlob(entry.outputs(), compiled.outputs(), *shader.mutable_outputs());
  shader.set_key(key.bytes());
  shader.set_input_can_stand_in(entry.input_can_stand_in());
  shader.set_unchanged(entry.report().unchanged() && entry.input_can_stand_in());
  if (IsAlias(entry)) *shader.mutable_warnings() = entry.target().front_end_report().warnings();
  return shader.SerializeAsString();
}

}  // namespace

ReadyEntry::ReadyEntry(const Digest& key, internal::Entry entry)
    : key_(key),
      has_large_module_(IsLarge(entry.reference()) || IsLarge(entry.candidate()) ||
                        IsLarge(entry.outputs())),
      cost_(CostOf(entry)),
      entry_(std::move(entry)) {}

ReadyEntry::ReadyEntry(const Digest& key, const internal::Compiled& compiled, bool with_reference)
    : ReadyEntry(key, compiled.entry()) {
  own_fields_ = EncodeOwnFields(key, compiled);
  if (entry_.has_reference() && (with_reference || MaySelectReference(entry_)))
    reference_ = EncodeModule(entry_, /*of_reference=*/true, compiled.reference());
  if (entry_.has_candidate())
    candidate_ = EncodeModule(entry_, /*of_reference=*/false, compiled.candidate());
  // Parsed, they take several times the room, and nothing reads them again.
  if (entry_.has_reference()) entry_.mutable_reference()->clear_reflection();
  if (entry_.has_candidate()) entry_.mutable_candidate()->clear_reflection();
}

const std::string& ReadyEntry::CompressedShader(bool of_reference) const {
  auto& compressed = compressed_[of_reference ? 1 : 0];
  const std::string& plain = parts(of_reference).shader;
  std::call_once(compressed.first, [&] {
    v1::Shader shader;
    if (!shader.ParseFromString(plain) || !shader.artifact().has_data()) return;
    v1::Blob& artifact = *shader.mutable_artifact();
    artifact.set_compressed(Compress(pack::Transcode(artifact.data())));
    if (artifact.compressed().size() >= artifact.data().size()) return;
    artifact.clear_data();
    compressed.second = shader.SerializeAsString();
  });
  return compressed.second.empty() ? plain : compressed.second;
}

size_t ReadyEntry::Footprint() const {
  // A parsed message takes several times its encoded size, and a compressed module a quarter of its
  // own.
  return 1024 + 6 * entry_.ByteSizeLong() + own_fields_.size() +
         (reference_.shader.size() + candidate_.shader.size()) * 5 / 4 +
         reference_.reflection.size() + candidate_.reflection.size();
}

internal::Entry ResolvedEntry::Merged() const {
  return alias != nullptr ? SeenThrough(alias->entry(), entry()) : entry();
}

Cost ResolvedEntry::cost() const {
  return {named().cost().input_bytes,
          target->cost().micros + (alias != nullptr ? alias->cost().micros : 0)};
}

}  // namespace shadercache
