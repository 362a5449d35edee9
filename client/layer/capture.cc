#include "client/layer/capture.h"

#include <absl/strings/str_cat.h>

#include "base/mutex.h"
#include "base/status_macros.h"
#include "client/layer/settings.h"
#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"
#include "proto/vulkan/key_features.h"
#include "storage/fossilize_format.h"
#include "storage/fossilize_writer.h"

namespace shadercache::layer {
namespace {

struct Archive {
  Mutex mutex;
  std::optional<absl::StatusOr<fossilize::Writer>> writer ABSL_GUARDED_BY(mutex);
};

absl::Status AddToArchive(fossilize::Writer& writer, const Object& object) {
  if (object.kind == v1::PipelineObject::KIND_SHADER_MODULE)
    return writer.AddModule(object.name, object.content);
  for (const SharedObject& used : object.uses) RETURN_IF_ERROR(AddToArchive(writer, *used));
  return writer.AddObject(InfoOf(object.kind).tag, InfoOf(object.kind).key, object.name,
                          object.content);
}

}  // namespace

void Capture(const std::string& path, const v1::PipelineApplication& application,
             const v1::DeviceSetup& setup, std::span<const SharedObject> pipelines) {
  // Never destroyed, since the last pipelines are written while the process exits.
  static auto* const archive = new Archive;
  const MutexLock lock(archive->mutex);
  if (pipelines.empty() || (archive->writer && !archive->writer->ok())) return;
  absl::StatusOr<fossilize::Writer>& writer =
      archive->writer
          ? *archive->writer
          : archive->writer.emplace(fossilize::Writer::Open(platform::PathFromUtf8(path)));
  const std::string entry = vulkan::ApplicationEntryOf(application, setup);
  absl::Status status =
      writer.ok() ? writer->Add(fossilize::kApplicationTag, Xxh3(entry), entry) : writer.status();
  for (const SharedObject& pipeline : pipelines) {
    if (status.ok()) status = AddToArchive(*writer, *pipeline);
    if (status.ok())
      status = writer->AddLink(Xxh3(entry), InfoOf(pipeline->kind).tag, pipeline->name);
  }
  if (status.ok()) return;
  writer = status;
  PrintMessage(absl::StrCat("cannot capture into ", path, ": ", status.message()));
}

}  // namespace shadercache::layer
