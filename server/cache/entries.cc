#include "server/cache/entries.h"

#include "proto/identity/request_id.h"
#include "server/cache/evidence.h"

namespace shadercache {

Digest RequestIdOf(const internal::Entry& entry) {
  return RequestId(NameOf(entry.input()), Encode(FromProto(entry.options()).value_or(Options())));
}

Digest KeyOf(const Digest& request_id, const Digest& toolchain, const std::string& front_end) {
  const std::optional<Digest> reader = Digest::FromBytes(front_end);
  return CacheKey(request_id, reader ? WithFrontEnd(toolchain, *reader) : toolchain);
}

Digest KeyOf(const internal::Entry& entry) {
  return KeyOf(RequestIdOf(entry), Digest::Trusted(entry.fingerprint()), entry.front_end());
}

internal::Compiled UnprovedEntry(const std::string& artifact, const std::string& reason) {
  internal::Compiled compiled;
  compiled.set_reference(artifact);
  internal::Entry& entry = *compiled.mutable_entry();
  entry.set_unproved_output(reason);
  *entry.mutable_reference()->mutable_digest() = DigestProtoOf(artifact);
  entry.mutable_report()->set_reference_bytes(artifact.size());
  return compiled;
}

internal::Entry SeenThrough(const internal::Entry& alias, internal::Entry target) {
  *target.mutable_input() = alias.input();
  *target.mutable_options() = alias.options();
  *target.mutable_target() = alias.target();
  *target.mutable_miss() = alias.miss();
  target.set_front_end(alias.front_end());
  target.set_compiler(alias.compiler());
  target.set_name(alias.name());
  target.set_project(alias.project());
  target.set_made_at(alias.made_at());
  target.clear_made_for_source();
  target.clear_input_can_stand_in();
  if (target.has_refusal()) {
    target.mutable_refusal()->mutable_message()->insert(0, "once compiled to SPIR-V: ");
    return target;
  }
  const v1::Report& front_end = alias.target().front_end_report();
  const uint64_t micros = target.report().compile_micros() + front_end.compile_micros();
  target.mutable_report()->MergeFrom(front_end);
  target.mutable_report()->set_compile_micros(micros);
  return target;
}

Cost CostOf(const internal::Entry& entry) {
  const v1::Report& report = IsAlias(entry) ? entry.target().front_end_report() : entry.report();
  Cost cost{entry.input().size_bytes(), report.compile_micros() + report.proof().micros()};
  if (const v1::Check* smoke_test = LatestCheck(entry, v1::CHECK_KIND_SMOKE_TEST))
    cost.micros += smoke_test->micros();
  return cost;
}

v1::Invalidation InvalidationOf(const Digest& key, const internal::Entry& entry) {
  v1::Invalidation invalidation;
  invalidation.set_key(key.bytes());
  invalidation.set_request_id(RequestIdOf(entry).bytes());
  invalidation.set_fingerprint(entry.fingerprint());
  return invalidation;
}

}  // namespace shadercache
