#include "server/cache/source_entry.h"

namespace shadercache {

internal::Compiled CopyForSource(const internal::Entry& source, internal::Compiled of_spirv) {
  internal::Entry& copy = *of_spirv.mutable_entry();
  *copy.mutable_input() = source.input();
  *copy.mutable_options() = source.options();
  copy.set_front_end(source.front_end());
  copy.set_name(source.name());
  copy.set_project(source.project());
  copy.set_made_at(source.made_at());
  *copy.mutable_miss() = source.miss();
  copy.clear_made_for_source();
  copy.clear_fleet_position();
  if (source.has_fleet_position()) *copy.mutable_fleet_position() = source.fleet_position();
  if (copy.has_refusal()) {
    copy.mutable_refusal()->mutable_message()->insert(0, "once compiled to SPIR-V: ");
    return of_spirv;
  }
  *copy.mutable_target() = source.target();
  copy.set_input_can_stand_in(false);
  const v1::Report& front_end = source.target().front_end_report();
  const uint64_t micros = copy.report().compile_micros() + front_end.compile_micros();
  copy.mutable_report()->MergeFrom(front_end);
  copy.mutable_report()->set_compile_micros(micros);
  return of_spirv;
}

}  // namespace shadercache
